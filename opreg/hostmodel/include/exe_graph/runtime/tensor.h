// Shapes and tensors, as an operator's host code sees them.
#pragma once

#include "graph/types.h"

namespace gert {

struct Shape {
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims)
    {
        for (int64_t dim : dims) {
            AppendDim(dim);
        }
    }

    bool operator==(const Shape& other) const { return std::equal(dims_, dims_ + rank_, other.dims_, other.dims_ + other.rank_); }
    bool operator!=(const Shape& other) const { return !(*this == other); }
    const int64_t& operator[](size_t axis) const { return dims_[axis]; }
    int64_t& operator[](size_t axis) { return dims_[axis]; }

    int64_t GetShapeSize() const
    {
        int64_t size = 1;
        for (size_t axis = 0; axis < rank_; ++axis) {
            if (__builtin_mul_overflow(size, dims_[axis], &size)) {
                return kInvalidDimValue;
            }
        }
        return size;
    }

    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { rank_ = 0; }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = std::min(rank, kMaxDimNum); }
    int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims_[axis] : kInvalidDimValue; }

    void SetDim(size_t axis, int64_t extent)
    {
        if (axis < kMaxDimNum) {
            dims_[axis] = extent;
            rank_ = std::max(rank_, axis + 1);
        }
    }

    Shape& AppendDim(int64_t extent)
    {
        SetDim(rank_, extent);
        return *this;
    }

private:
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

struct StorageShape {
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
        : origin_(origin), storage_(storage)
    {
    }

    const Shape& GetShape() const { return origin_; }
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableShape() { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape origin_;
    Shape storage_;
};

// Only a view has strides, and host code is given no views.
struct Stride : private Shape {
    using Shape::GetDimNum;
    using Shape::operator[];
    int64_t GetStride(size_t axis) const { return GetDim(axis); }
};

struct ExpandDimsType {};

struct StorageFormat {
    StorageFormat() = default;
    StorageFormat(ge::Format origin, ge::Format storage, const ExpandDimsType&) : origin_(origin), storage_(storage) {}

    ge::Format GetOriginFormat() const { return origin_; }
    ge::Format GetStorageFormat() const { return storage_; }

private:
    ge::Format origin_ = ge::FORMAT_ND;
    ge::Format storage_ = ge::FORMAT_ND;
};

class CompileTimeTensorDesc {
public:
    CompileTimeTensorDesc() = default;
    CompileTimeTensorDesc(const StorageFormat& format, ge::DataType type) : format_(format), type_(type) {}

    ge::DataType GetDataType() const { return type_; }
    void SetDataType(ge::DataType type) { type_ = type; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
    ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }

private:
    StorageFormat format_;
    ge::DataType type_ = ge::DT_UNDEFINED;
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };
using TensorAddress = void*;

struct TensorPlacementUtils {
    static bool IsOnDevice(TensorPlacement place) { return IsOnDeviceHbm(place) || IsOnDeviceP2p(place); }
    static bool IsOnDeviceHbm(TensorPlacement place) { return place == kOnDeviceHbm; }
    static bool IsOnDeviceP2p(TensorPlacement place) { return place == kOnDeviceP2p; }
    static bool IsOnHost(TensorPlacement place) { return IsOnHostFollowing(place) || IsOnHostNotFollowing(place); }
    static bool IsOnHostFollowing(TensorPlacement place) { return place == kFollowing; }
    static bool IsOnHostNotFollowing(TensorPlacement place) { return place == kOnHost; }
};

class TensorData {
public:
    TensorAddress GetAddr() const { return address_; }
    TensorPlacement GetPlacement() const { return placement_; }

private:
    friend class Tensor;

    TensorAddress address_ = nullptr;
    TensorPlacement placement_ = kOnHost;
};

// Its data is null unless the operator declares that it depends on the values.
class Tensor : public CompileTimeTensorDesc {
public:
    Tensor() = default;
    Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement, ge::DataType type,
           TensorAddress data)
        : CompileTimeTensorDesc(format, type), shape_(shape)
    {
        data_.address_ = data;
        data_.placement_ = placement;
    }

    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    Shape& MutableOriginShape() { return shape_.MutableOriginShape(); }
    Shape& MutableStorageShape() { return shape_.MutableStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }
    TensorPlacement GetPlacement() const { return data_.GetPlacement(); }
    const TensorData& GetTensorData() const { return data_; }
    const void* GetAddr() const { return data_.GetAddr(); }

    template <typename T>
    const T* GetData() const { return static_cast<const T*>(GetAddr()); }

private:
    StorageShape shape_;
    TensorData data_;
};

template <typename T>
class Range {
public:
    Range() = default;
    Range(T* least, T* most) : min_(least), max_(most) {}

    T* GetMin() const { return min_; }
    T* GetMax() const { return max_; }
    void SetMin(T* least) { min_ = least; }
    void SetMax(T* most) { max_ = most; }

private:
    T* min_ = nullptr;
    T* max_ = nullptr;
};

}  // namespace gert

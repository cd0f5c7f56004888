// Tensor lists. A kernel is given the address of a list's description, which is made of 64-bit words: the byte offset
// of the members' addresses; each member's rank and extents; and those addresses.
#pragma once

#include "tensor.h"

namespace AscendC {

class ListTensorDesc;

template <typename T>
class TensorDesc {
public:
    // The kernel lends the array that GetDesc fills with the extents.
    void SetShapeAddr(uint64_t* shapePtr) { shape_ = shapePtr; }
    uint64_t GetDim() { return rank_; }
    uint64_t GetIndex() { return index_; }
    __gm__ T* GetDataPtr() { return data_; }

    uint64_t GetShape(uint32_t offset, OPREG_SITE)
    {
        if (offset >= rank_) {
            opreg::host::Fail({"GetShape", site}, opreg::host::Rule::Bounds, "axis %u of a tensor of rank %u", offset,
                              rank_);
        }
        return shape_[offset];
    }

    // CANN gives the tensor its size in bytes, though GetSize counts elements everywhere else.
    GlobalTensor<T> GetDataObj()
    {
        uint64_t bytes = sizeof(T);
        for (uint32_t axis = 0; axis < rank_; ++axis) {
            bytes *= shape_[axis];
        }
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, bytes);
        return tensor;
    }

private:
    friend class ListTensorDesc;

    uint32_t rank_ = 0;
    uint32_t index_ = 0;
    uint64_t* shape_ = nullptr;
    __gm__ T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() {}

    ListTensorDesc(__gm__ void* data, uint32_t length = UNCHECKED, uint32_t shapeSize = UNCHECKED, OPREG_SITE)
    {
        Init(data, length, shapeSize, site);
    }

    // If they are given, `length` is the description's size in bytes, and `shapeSize` the number of members.
    void Init(__gm__ void* data, uint32_t length = UNCHECKED, uint32_t shapeSize = UNCHECKED, OPREG_SITE)
    {
        const opreg::host::Call call{"ListTensorDesc", site};
        if (data == nullptr) {
            opreg::host::Fail(call, opreg::host::Rule::Usage, "the list's address is null");
        }
        const __gm__ uint64_t* words = static_cast<const __gm__ uint64_t*>(data);
        shapes_ = words + 1;
        addresses_ = words + words[0] / sizeof(uint64_t);
        rank_ = static_cast<uint32_t>(shapes_[0]);
        count_ = shapes_[0] >> 32;
        // The high half holds the number of members, or else each member's index.
        if (count_ == 0) {
            count_ = (*(addresses_ - (rank_ == 0 ? 2 : 1 + rank_)) >> 32) + 1;
        }
        const uint32_t bytes = words[0] + count_ * sizeof(uint64_t);
        if (length != UNCHECKED && shapeSize != UNCHECKED && (length != bytes || shapeSize != count_)) {
            opreg::host::Fail(call, opreg::host::Rule::Usage, "the list has %u members in %u bytes, not %u in %u",
                              count_, bytes, shapeSize, length);
        }
    }

    uint32_t GetSize() { return count_; }

    template <typename T>
    __gm__ T* GetDataPtr(uint32_t index, OPREG_SITE)
    {
        RequireMember({"GetDataPtr", site}, index);
        return reinterpret_cast<__gm__ T*>(addresses_[index]);
    }

    template <typename T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index, OPREG_SITE)
    {
        const opreg::host::Call call{"GetDesc", site};
        RequireMember(call, index);
        if (desc.shape_ == nullptr) {
            opreg::host::Fail(call, opreg::host::Rule::Usage, "the TensorDesc has had no SetShapeAddr");
        }
        // A device takes every member for one of the first's rank, and so reads other words as extents.
        for (uint32_t member = 0; member <= index; ++member) {
            const uint32_t rank = static_cast<uint32_t>(shapes_[member * (1 + rank_)]);
            if (rank != rank_ || rank == 0) {
                opreg::host::Fail(call, opreg::host::Rule::Usage,
                                  "the members must have one rank, of 1 or more, but member %u has %u and the first %u",
                                  member, rank, rank_);
            }
        }
        for (uint32_t axis = 0; axis < rank_; ++axis) {
            desc.shape_[axis] = shapes_[index * (1 + rank_) + 1 + axis];
        }
        desc.rank_ = rank_;
        desc.index_ = index;
        desc.data_ = reinterpret_cast<__gm__ T*>(addresses_[index]);
    }

private:
    static constexpr uint32_t UNCHECKED = 0xffffffff;

    void RequireMember(const opreg::host::Call& call, uint32_t index) const
    {
        if (index >= count_) {
            opreg::host::Fail(call, opreg::host::Rule::Bounds, "member %u of a list of %u", index, count_);
        }
    }

    const __gm__ uint64_t* shapes_ = nullptr;
    const __gm__ uint64_t* addresses_ = nullptr;
    uint32_t rank_ = 0;
    uint32_t count_ = 0;
};

}  // namespace AscendC

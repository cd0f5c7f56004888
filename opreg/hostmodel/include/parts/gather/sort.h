// The sorting unit. It works on records of 8 bytes: a half or float score, and a uint32_t index in the upper half.
#pragma once

#include "../../model/tensor.h"

namespace AscendC {

constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;

struct MrgSort4Info {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[MRG_SORT_ELEMENT_LEN], bool suspends, uint16_t valid, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]}, ifExhaustedSuspension(suspends), validBit(valid),
          repeatTimes(static_cast<uint8_t>(repeats)) {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() {}
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                   const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth) {}

    LocalTensor<T> src1;
    LocalTensor<T> src2;
    LocalTensor<T> src3;
    LocalTensor<T> src4;
};

}  // namespace AscendC

namespace opreg::host {

// Sorts each 32 scores, or with `spare` all of them as one list.
OPREG_API void SortScores(const Call& call, const Ref& dst, const Ref& scores, const Ref& indices, const Ref* spare,
                          int32_t repeats);
OPREG_API void MergeLists(const Call& call, const Ref& dst, const Ref (&lists)[4], const AscendC::MrgSort4Info& info);
OPREG_API const uint16_t* MergedCounts(const Call& call);
OPREG_API void CheckScores(const Call& call, const Ref& scores, int32_t repeats);
OPREG_API void SplitRecords(const Call& call, const Ref& scores, const Ref& indices, const Ref& records, int32_t repeats);

}  // namespace opreg::host

namespace AscendC {

template <typename T>
inline void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<uint32_t>& src1,
                   int32_t repeatTime, OPREG_SITE)
{
    opreg::host::SortScores({"Sort32", site}, RefOf(dst), RefOf(src0), RefOf(src1), nullptr, repeatTime);
}

template <typename T, bool isFullSort>
inline void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& index,
                 LocalTensor<T>& tmp, int32_t repeatTime, OPREG_SITE)
{
    const opreg::host::Ref spare = RefOf(tmp);
    opreg::host::SortScores({"Sort", site}, RefOf(dst), RefOf(concat), RefOf(index), isFullSort ? &spare : nullptr, repeatTime);
}

template <typename T>
inline void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params, OPREG_SITE)
{
    opreg::host::MergeLists({"MrgSort", site}, RefOf(dst), {RefOf(src.src1), RefOf(src.src2), RefOf(src.src3), RefOf(src.src4)},
                            params);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth, OPREG_SITE)
{
    const uint16_t* counts = opreg::host::MergedCounts({"GetMrgSortResult", site});
    first = counts[0];
    second = counts[1];
    third = counts[2];
    fourth = counts[3];
}

template <typename T, bool isExhaustedSuspension = false>
inline void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& sortList, const uint16_t elementCountList[4],
                    uint32_t sortedNum[4], uint16_t validBit, int32_t repeatTime, OPREG_SITE)
{
    MrgSort(dst, sortList, MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime), site);
    if constexpr (isExhaustedSuspension) {
        const uint16_t* counts = opreg::host::MergedCounts({"MrgSort", site});
        for (int32_t list = 0; list < MRG_SORT_ELEMENT_LEN; ++list) {
            sortedNum[list] = counts[list];
        }
    }
}

// Where scores and indices are sorted as records, there is nothing to join.
template <typename T>
inline void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t repeatTime, OPREG_SITE)
{
    opreg::host::CheckScores({"Concat", site}, RefOf(src), repeatTime);
    concat = src;
}

template <typename T>
inline void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex, const LocalTensor<T>& sorted,
                    int32_t repeatTime, OPREG_SITE)
{
    opreg::host::SplitRecords({"Extract", site}, RefOf(dstValue), RefOf(dstIndex), RefOf(sorted), repeatTime);
}

template <typename T>
constexpr uint32_t GetSortLen(uint32_t elemCount) { return elemCount * (8 / sizeof(T)); }

template <typename T>
constexpr uint32_t GetSortOffset(uint32_t elemOffset) { return GetSortLen<T>(elemOffset); }

}  // namespace AscendC

// The device's documented rules, as data. `python docs/device_rules.py` writes the manual's tables from this file.
#pragma once

#include "core.h"

namespace opreg::host {

// What would corrupt data or hang is a fault. What working kernels do, or what only may upset a later kernel, is a
// warning. What the toolkit does not compile is refused by an assertion in the model's headers, subset.py or sides.py.
enum class Verdict : uint8_t { Fault, Warning, Refused };

struct DeviceRule {
    Rule name;
    Verdict verdict;
    const char* statement;
    const char* source;  // files of asc-devkit
};

// Gives the rule's verdict on the current instruction. It returns after a warning, and after a fault that is waived.
void Report(Core& core, const DeviceRule& rule, const char* format, ...) __attribute__((format(printf, 3, 4)));
void RequireWithin(Core& core, const DeviceRule& rule, const char* parameter, int64_t value, int64_t least,
                   int64_t most);

namespace rules {

// Memory, buffers and queues
constexpr DeviceRule kBufferCount{Rule::Capacity, Verdict::Fault, "A `TPipe` hands out at most 64 buffers.",
                                  "TPipe/InitBuffer.md"};
constexpr DeviceRule kPoolBufferCount{Rule::Capacity, Verdict::Fault,
                                      "A `TBufPool` hands out at most `bufIDSize` buffers, 4 by default.",
                                      "TBufPool/InitBuffer-56.md"};
constexpr DeviceRule kEmptyBuffer{Rule::Usage, Verdict::Warning, "A buffer's length is above 0.",
                                  "kernel_tpipe_impl.h"};
constexpr DeviceRule kReserveTaken{
    Rule::Capacity, Verdict::Warning,
    "On A2, `AddDeqRelu` and modes 1 and 2 of `Select` find the last 8 KiB of UB free. Data that they overwrite there "
    "counts as unwritten.",
    "Select.md, AddDeqRelu.md, dav_c220/kernel_operator_vec_cmpsel_impl.h"};
constexpr DeviceRule kStoredPadding{
    Rule::Unwritten, Verdict::Warning,
    "`GetValue` reads written data. If the same line goes on to a `SetValue` in UB, that element counts as unwritten.",
    "Scalar读写数据.md"};
constexpr DeviceRule kOnePipe{
    Rule::Usage, Verdict::Warning,
    "A core has one `TPipe` at a time. A second hands out the same memory again, and a copy goes on from its original.",
    "TPipe构造函数.md, kernel_tpipe_impl.h"};
constexpr DeviceRule kQueueEventIds{Rule::Capacity, Verdict::Fault,
                                    "On A2, a queued or freed buffer holds one of its event's 8 ids.",
                                    "kernel_tquebind_impl.h"};
constexpr DeviceRule kEmptyQueue{
    Rule::Usage, Verdict::Fault,
    "`DeQue` needs a queued tensor, and does not wait for one. At depth 1, it returns the last one again.",
    "DeQue.md, kernel_tquebind_impl.h"};
constexpr DeviceRule kQueueForms{Rule::Usage, Verdict::Refused,
                                 "Only a queue of depth 0 works in place, and it has no count and no `FreeAllEvent`.",
                                 "kernel_tquebind_impl.h"};
constexpr DeviceRule kQueuePositions{Rule::Usage, Verdict::Refused,
                                     "`EnQue` and `DeQue` name only GM and the vector positions, and not GM twice.",
                                     "kernel_tquebind_impl.h"};
constexpr DeviceRule kUserWorkspace{Rule::Usage, Verdict::Fault,
                                    "`GetUserWorkspace` follows the system workspace, which must have been set.",
                                    "kernel_operator_common_impl.h"};
constexpr DeviceRule kMatmulMessages{Rule::Deadlock, Verdict::Warning,
                                     "On A2, a `Matmul` that vector cores call needs a cleared system workspace.",
                                     "kfc_register_obj.h"};
constexpr DeviceRule kStack{Rule::Capacity, Verdict::Fault,
                            "The stack holds 32 KiB. Frames of over 64 KiB on the host cannot fit.",
                            "bisheng_intf.cmake"};
constexpr DeviceRule kNearStack{Rule::Capacity, Verdict::Warning, "Frames of over 32 KiB on the host may not fit.",
                                "bisheng_intf.cmake"};
constexpr DeviceRule kHostAccess{
    Rule::Bounds, Verdict::Fault,
    "Host code reaches device memory only through ACL. This is checked in programs, which it ends.",
    "SIMD-BuiltIn关键字.md"};

// Events
constexpr DeviceRule kMutexPairs{Rule::Usage, Verdict::Fault,
                                 "`Mutex::Lock` and `Mutex::Unlock` take turns, each pair on one pipe.", "Lock.md"};
constexpr DeviceRule kSetTwice{Rule::Hazard, Verdict::Warning, "An event is waited for before it is set again.",
                               "SetFlag-WaitFlag(ISASI).md"};
constexpr DeviceRule kEventClash{
    Rule::Hazard, Verdict::Warning,
    "`SetFlag` takes no id that a queue or the `TPipe` holds. Where the wrong signal is then taken, a hazard follows.",
    "SetFlag-WaitFlag(ISASI).md"};
constexpr DeviceRule kReservedEventId{Rule::Usage, Verdict::Warning,
                                      "A kernel with no `TPipe` leaves event ids 6 and 7 alone.", "静态Tensor编程.md"};
constexpr DeviceRule kStrayRelease{Rule::Usage, Verdict::Warning, "`ReleaseEventID` takes an id from `AllocEventID`.",
                                   "ReleaseEventID.md"};
constexpr DeviceRule kScalarBarrier{
    Rule::Usage, Verdict::Fault, "There is no `PipeBarrier<PIPE_S>`. For a 950 it does not compile.", "kernel_reg.h"};

// Between cores
constexpr DeviceRule kFlagOverflow{Rule::Capacity, Verdict::Fault, "A cross-core flag counts at most 15 sets.",
                                   "NPU架构版本2201.md"};
constexpr DeviceRule kFlagMayOverflow{Rule::Capacity, Verdict::Warning,
                                      "A signal back keeps a core from getting over 15 sets ahead.",
                                      "NPU架构版本2201.md"};
constexpr DeviceRule kFlagPipe{Rule::Usage, Verdict::Warning, "Cross-core modes 0 to 2 do not take `PIPE_S`.",
                               "CrossCoreSetFlag(ISASI).md"};
constexpr DeviceRule kFlagClash{
    Rule::Hazard, Verdict::Warning,
    "A kernel leaves alone the flags that its `SyncAll` (11 to 14) and its N `Matmul` objects (0 to 2N - 1) take.",
    "CrossCoreSetFlag(ISASI).md"};
constexpr DeviceRule kBarrierWithoutCube{Rule::Deadlock, Verdict::Fault, "`SyncAll<false>` needs cube cores.",
                                         "SyncAll.md"};
constexpr DeviceRule kBarrierWorkspace{
    Rule::Usage, Verdict::Fault,
    "The workspaces of a software `SyncAll` or an `IBSet` hold 32 bytes a core, and the global one starts at 0.",
    "SyncAll.md, IBSet.md"};
constexpr DeviceRule kMixedBlocks{Rule::Usage, Verdict::Warning,
                                  "A mixed kernel has no more blocks than the SoC has cube cores.",
                                  "SIMD-BuiltIn关键字.md"};
constexpr DeviceRule kFillOnCube{Rule::Usage, Verdict::Warning,
                                 "`Fill` and `InitOutput` of global memory do nothing on a cube core.",
                                 "kernel_operator_common_intf_impl.h"};

// Overlap of operands
constexpr DeviceRule kOverlapAcrossRepeats{
    Rule::Overlap, Verdict::Fault,
    "No repeat reads what an earlier one wrote. `Add`, `Sub`, `Mul`, `Max`, `Min`, `AddRelu` and `SubRelu` may, "
    "through src1, with a repeat stride of 0.",
    "通用说明和约束.md"};
constexpr DeviceRule kOtherAccumulation{Rule::Overlap, Verdict::Warning,
                                        "That exception does not cover src0, or `int16_t`.", "通用说明和约束.md"};
constexpr DeviceRule kOverlapAhead{Rule::Overlap, Verdict::Fault,
                                   "Within a repeat or a copy, dst does not start inside a source of its width.",
                                   "通用说明和约束.md"};
constexpr DeviceRule kPartialOverlap{Rule::Overlap, Verdict::Warning,
                                     "Nor does it overlap such a source in any other way, unless wholly.",
                                     "通用说明和约束.md"};
constexpr DeviceRule kAxpyOverlap{Rule::Overlap, Verdict::Fault, "`Axpy` from half to float has no overlap.",
                                  "Axpy.md"};
constexpr DeviceRule kBrcbOverlap{Rule::Overlap, Verdict::Warning, "`Brcb` does not work in place.", "Brcb.md"};
constexpr DeviceRule kGatherOverlap{Rule::Overlap, Verdict::Warning,
                                    "Nor does `Gather`. A repeat that reads what an earlier one wrote is a fault.",
                                    "Gather.md"};

// Types and ranges
constexpr DeviceRule kElementType{Rule::Unsupported, Verdict::Refused,
                                  "On A2, `Duplicate`, `Adds` and its like, and the forms with a mask take only their "
                                  "own types, even in a branch that never runs.",
                                  "dav_c220/kernel_operator_vec_binary_impl.h"};
constexpr DeviceRule kBitwiseType{
    Rule::Usage, Verdict::Warning,
    "On A2, `And` and `Or` take 16-bit types. Given others and a count, they count in 16 bits.",
    "dav_c220/kernel_operator_vec_binary_impl.h"};
constexpr DeviceRule kFp8Tensor{Rule::Unsupported, Verdict::Refused, "A2 has no tensors of 8-bit floats.",
                                "内置数据类型.md"};
constexpr DeviceRule kMaskRange{
    Rule::Usage, Verdict::Warning,
    "A mask is at most the elements of one repeat: 64 of a 32-bit type. The rest are left out.", "kernel_npu_debug.h"};
constexpr DeviceRule kStrideRange{Rule::Usage, Verdict::Fault,
                                  "Strides fit their fields: 4,095 between the repeats of `Copy`, and 65,535 in "
                                  "reductions. `Brcb`'s block stride is not 0.",
                                  "UBToUB掩码式高维数据搬运(Copy).md, ReduceRepeat.md, Brcb.md"};
constexpr DeviceRule kShiftRange{Rule::Usage, Verdict::Fault, "On A2, a shift is from 0 to the type's bits.",
                                 "ShiftLeft.md"};
constexpr DeviceRule kHalfBytes{Rule::Usage, Verdict::Fault, "A `Cast` of `int4b_t` covers whole bytes.", "Cast.md"};
constexpr DeviceRule kGlobalAlignment{Rule::Alignment, Verdict::Fault,
                                      "`DataCopy` between UB and global memory starts on an element.",
                                      "GM与UB连续数据搬运(DataCopy).md"};
constexpr DeviceRule kWholeElements{Rule::Alignment, Verdict::Warning, "`DataCopyPad` copies whole elements.",
                                    "GMToUB非对齐数据搬运(DataCopyPad).md"};
constexpr DeviceRule kPadGap{Rule::Usage, Verdict::Fault,
                             "Only a global source of `DataCopyPad` has a negative gap, and of one block at most.",
                             "GMToUB非对齐数据搬运(DataCopyPad).md"};
constexpr DeviceRule kWidePadding{Rule::Usage, Verdict::Fault, "`paddingValue` is 0 for a 64-bit type.",
                                  "GMToUB非对齐数据搬运(DataCopyPad).md"};
constexpr DeviceRule kNestedLoops{
    Rule::Usage, Verdict::Fault,
    "Where the strides of an NDDMA copy's dst rise, each dimension steps past all those inside it.",
    "GMToUB多维数据搬运NDDMA(DataCopy).md"};

// Vector functions on a 950
constexpr DeviceRule kLoadAfterStore{
    Rule::Hazard, Verdict::Fault,
    "A `LocalMemBar` stands between a store and a load of the same bytes, unless both use one register.",
    "LocalMemBar.md"};
constexpr DeviceRule kStoreAfterLoad{Rule::Hazard, Verdict::Warning,
                                     "So it does between a load and a store whose data come from no later load.",
                                     "LocalMemBar.md"};
constexpr DeviceRule kStoreAfterStore{Rule::Hazard, Verdict::Warning, "So it does between two stores.",
                                      "LocalMemBar.md"};
constexpr DeviceRule kUnprimedLoad{Rule::Usage, Verdict::Fault, "`LoadUnAlignPre` comes before `LoadUnAlign`.",
                                   "连续非对齐搬入（LoadUnAlign）.md"};
constexpr DeviceRule kUnalignedTail{
    Rule::Usage, Verdict::Fault,
    "`StoreUnAlignPost` ends a run of `StoreUnAlign`, in which each starts where the last one ended.",
    "连续非对齐搬出（StoreUnAlign）.md"};
constexpr DeviceRule kSqueezeThenStore{Rule::Usage, Verdict::Fault,
                                       "A `Squeeze` with `STORE_REG` and a `StoreUnAlign` with no count take turns.",
                                       "Squeeze.md"};
constexpr DeviceRule kIndexedBase{Rule::Alignment, Verdict::Warning,
                                  "The base of `Gather` and `Scatter` is a multiple of 32 bytes.",
                                  "离散搬入（Gather）.md, 离散搬出（Scatter）.md"};
constexpr DeviceRule kSameResults{Rule::Overlap, Verdict::Warning,
                                  "`Interleave` and `DeInterleave` give their results to two registers.",
                                  "Interleave.md"};

// The scalar unit's data cache
constexpr DeviceRule kUnflushedWrite{
    Rule::Cache, Verdict::Fault,
    "What `SetValue` wrote is flushed before a copy or another core uses it, or writes to its line.",
    "Scalar读写数据.md"};
constexpr DeviceRule kStaleLine{Rule::Cache, Verdict::Fault,
                                "A cached line is invalidated once a copy or another core has written to it.",
                                "DataCacheCleanAndInvalid.md"};

// State that outlasts a kernel
constexpr DeviceRule kUnsetDeqScale{
    Rule::State, Verdict::Fault,
    "On A2, `SetDeqScale` comes before `AddDeqRelu`, and before a `Cast` from `int32_t` to half.",
    "Cast.md, AddDeqRelu.md"};
constexpr DeviceRule kEventLeftSet{Rule::State, Verdict::Warning,
                                   "Each `SetFlag` has its `WaitFlag`, and each `EnQue` its `DeQue`.",
                                   "NPU架构版本2201.md"};
constexpr DeviceRule kFlagLeftSet{Rule::State, Verdict::Warning, "Each `CrossCoreSetFlag` has its wait.",
                                  "CrossCoreSetFlag(ISASI).md"};
constexpr DeviceRule kAtomicLeftOn{Rule::State, Verdict::Warning, "Atomic mode is switched off after use.",
                                   "SetAtomicAdd.md"};
constexpr DeviceRule kLoopsLeftOn{Rule::State, Verdict::Warning, "A 950's loop mode is switched off after use.",
                                  "ResetLoopModePara.md"};
constexpr DeviceRule kCounterLeftOn{Rule::State, Verdict::Warning, "The mask's counter mode is switched off after use.",
                                    "SetMaskCount.md"};
constexpr DeviceRule kNoInitSocState{Rule::State, Verdict::Warning,
                                     "A kernel with local tensors and no `TPipe` calls `InitSocState`.",
                                     "静态Tensor编程.md"};
constexpr DeviceRule kNoLastBarrier{Rule::State, Verdict::Warning, "It also ends with `PipeBarrier<PIPE_ALL>`.",
                                    "静态Tensor编程.md"};

// The device's subset of C++
constexpr DeviceRule kHostFromDevice{Rule::Unsupported, Verdict::Refused,
                                     "Device code calls only functions with `__aicore__`.", "SIMD-BuiltIn关键字.md"};
constexpr DeviceRule kDeviceFromHost{Rule::Unsupported, Verdict::Refused, "Host code calls no `__aicore__` function.",
                                     "SIMD-BuiltIn关键字.md"};
constexpr DeviceRule kGlobalPointer{Rule::Unsupported, Verdict::Refused,
                                    "A pointer to global memory, and no other, is `__gm__`.", "SIMD-BuiltIn关键字.md"};
constexpr DeviceRule kRunTimeFeatures{Rule::Unsupported, Verdict::Refused,
                                      "Device code has no `new`, `malloc`, virtual functions, `typeid` or recursion.",
                                      "语法限制/特性.md"};
constexpr DeviceRule kStandardLibrary{
    Rule::Unsupported, Verdict::Refused,
    "It uses none of the standard library's containers, streams, algorithms or mathematics.", "语法限制/特性.md"};
constexpr DeviceRule kNotInline{
    Rule::Unsupported, Verdict::Warning,
    "Automatic synchronisation needs every callee inline. The compile step warns of `noinline`.",
    "核内同步/关键特性说明.md"};

}  // namespace rules
}  // namespace opreg::host

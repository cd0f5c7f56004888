// sort and topk: a sort is a topk that keeps the whole row.
#ifndef OPREG_KINDS_SORT_H
#define OPREG_KINDS_SORT_H

#include "opreg/kinds/records.h"
#include "opreg/kinds/transpose.h"

namespace opreg::kinds::sort {

// Up to this k, topk drops what cannot be among the first k before it sorts.
constexpr int64_t MAX_FILTERED = TILE / 4;

struct Tiling {
    int64_t rows;      // the product of the axes other than dim
    int64_t length;    // the input's extent on dim
    int64_t keep;      // the outputs' extent on dim
    int64_t tileRows;  // rows in a tile, if a row fits one
    float direction;   // 1 for the largest first, -1 for the smallest first
};

// Makes sort keys of the values, and sets `ordered` for those that are not NaN.
// The sorting unit cannot put NaN last, and float32 has no value to spare for it. So NaN takes the key of +inf here,
// and a later step parts the two.
__aicore__ inline void MakeKeys(const LocalTensor<float>& keys, const LocalTensor<uint8_t>& ordered, float direction,
                                int64_t lanes)
{
    Muls(keys, keys, direction, lanes);
    Adds(keys, keys, 0.0f, lanes);  // -0 becomes +0, as the two tie
    Compare(ordered, keys, keys, CMPMODE::EQ, lanes);
    FillUnless(keys, ordered, direction > 0 ? INFINITE : -INFINITE, lanes);
}

// Reads the input as float32. The lanes past what is read stay defined.
template <typename T>
class ValueReader {
public:
    __aicore__ inline ValueReader(TPipe& pipe, GM_ADDR input)
        : values(Reserve<float>(pipe, TILE)), input_(Global<T>(input))
    {
        pipe.InitBuffer(queue_, 2, TILE * sizeof(T));
        Duplicate(values, 0.0f, TILE);
    }

    __aicore__ inline void Read(int64_t first, int64_t count)
    {
        LocalTensor<T> tile = CopyIn(queue_, input_[first], count);
        Convert(values, tile, count);
        queue_.FreeTensor(tile);
    }

    const LocalTensor<float> values;

private:
    InQueue queue_;
    GlobalTensor<T> input_;
};

// Writes values as T, and indices as int64 or int32.
template <typename T, typename Index>
class ResultWriter {
public:
    __aicore__ inline ResultWriter(TPipe& pipe, GM_ADDR values, GM_ADDR indices)
        : values_(Global<T>(values)), indices_(Global<int32_t>(indices))
    {
        pipe.InitBuffer(valueQueue_, 2, TILE * sizeof(T));
        pipe.InitBuffer(indexQueue_, 2, TILE * sizeof(int64_t));
    }

    __aicore__ inline void Write(int64_t first, const LocalTensor<float>& values, const LocalTensor<int32_t>& indices,
                                 int64_t count)
    {
        const LocalTensor<T> narrow = valueQueue_.AllocTensor<T>();
        Convert(narrow, values, count);
        CopyOut(valueQueue_, values_[first], narrow, count);
        const LocalTensor<int32_t> words = indexQueue_.AllocTensor<int32_t>();
        Convert(As<Index>(words), indices, count);
        constexpr int64_t WORDS = sizeof(Index) / sizeof(int32_t);
        CopyOut(indexQueue_, indices_[WORDS * first], words, WORDS * count);
    }

private:
    OutQueue valueQueue_;
    OutQueue indexQueue_;
    GlobalTensor<T> values_;
    GlobalTensor<int32_t> indices_;
};

// Rows that fit a tile, many at once. Each is padded to a multiple of 32 with keys that sort last.
// A record's payload is the byte offset of its value in the tile.
template <typename Config, typename Index>
__global__ __vector__ void ShortRowsKernel(GM_ADDR input, GM_ADDR values, GM_ADDR indices, Tiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    TileSorter sorter(pipe);
    ValueReader<typename Config::T> reader(pipe, input);
    ResultWriter<typename Config::T, Index> writer(pipe, values, indices);
    const LocalTensor<float> keys = Reserve<float>(pipe, TILE);
    const LocalTensor<int32_t> payloads = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> sources = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> kept = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> rowStarts = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<uint8_t> real = Reserve<uint8_t>(pipe, TILE / 8);
    const LocalTensor<uint8_t> ordered = Reserve<uint8_t>(pipe, TILE / 8);

    const int64_t pitch = AlignUp(t.length, 32);
    const int64_t lanes = AlignUp(t.tileRows * pitch, REPEAT);
    Tabulate(sources, payloads, lanes, {{pitch, 1}, {t.tileRows, 0}});
    Cast(keys, sources, RoundMode::CAST_NONE, lanes);
    CompareScalar(real, keys, static_cast<float>(static_cast<int32_t>(t.length)), CMPMODE::LT, lanes);
    Tabulate(sources, payloads, lanes, {{pitch, 4}, {t.tileRows, t.length * 4}});
    Tabulate(kept, payloads, t.tileRows * t.keep, {{t.keep, RECORD * 4}, {t.tileRows, pitch * RECORD * 4}});
    Tabulate(rowStarts, payloads, t.tileRows * t.keep, {{t.keep, 0}, {t.tileRows, t.length * 4}});

    const CoreRange range(CeilDiv(t.rows, t.tileRows));
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t row = tile * t.tileRows;
        const int64_t rows = Min(t.tileRows, t.rows - row);
        reader.Read(row * t.length, rows * t.length);
        GatherAt(keys, reader.values, sources, lanes);
        MakeKeys(keys, ordered, t.direction, lanes);
        FillUnless(keys, real, -INFINITE, lanes);
        LocalTensor<float> records = sorter.Sort(keys, sources, rows, pitch);
        if (Compact(payloads, sources, As<uint32_t>(ordered), rows * pitch) < rows * pitch) {
            // A second stable sort, on whether a value is NaN, moves those past +inf.
            Compact(payloads, As<int32_t>(records), ODD, RECORD * rows * pitch);
            GatherAt(keys, reader.values, payloads, rows * pitch);
            Compare(ordered, keys, keys, CMPMODE::EQ, lanes);
            Duplicate(keys, 0.0f, lanes);
            FillUnless(keys, ordered, t.direction, lanes);
            FillUnless(keys, real, -INFINITE, lanes);
            records = sorter.Sort(keys, payloads, rows, pitch);
        }
        const int64_t count = rows * t.keep;
        GatherAt(payloads, As<int32_t>(records), kept, count, sizeof(float));
        GatherAt(keys, reader.values, payloads, count);
        Sub(payloads, payloads, rowStarts, count);
        ShiftRight(payloads, payloads, 2, count);
        writer.Write(row * t.keep, keys, payloads, count);
    }
}

__aicore__ inline void SignBits(const LocalTensor<int32_t>& to, const LocalTensor<int32_t>& from, int64_t count)
{
    ShiftRight(As<uint32_t>(to), As<uint32_t>(from), 31U, count);
    ShiftLeft(As<uint32_t>(to), As<uint32_t>(to), 31U, count);
}

// A payload of a long row holds the value's position, under its sign bit. `numbers` counts the lanes.
__aicore__ inline void MakePayloads(const LocalTensor<int32_t>& payloads, const LocalTensor<float>& values,
                                    const LocalTensor<int32_t>& numbers, int64_t first, int64_t lanes)
{
    SignBits(payloads, As<int32_t>(values), lanes);
    Add(payloads, payloads, numbers, lanes);
    Adds(payloads, payloads, static_cast<int32_t>(first), lanes);
}

// Longer rows begin as sorted runs of a tile each.
template <typename Config>
__global__ __vector__ void RunsKernel(GM_ADDR input, GM_ADDR runs, Tiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    TileSorter sorter(pipe);
    ValueReader<typename Config::T> reader(pipe, input);
    OutQueue out;
    pipe.InitBuffer(out, 2, TILE * RECORD * sizeof(float));
    const LocalTensor<int32_t> numbers = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> payloads = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<float> keys = Reserve<float>(pipe, TILE);
    const LocalTensor<uint8_t> ordered = Reserve<uint8_t>(pipe, TILE / 8);
    CreateVecIndex(numbers, 0, TILE);

    const int64_t parts = CeilDiv(t.length, TILE);
    const CoreRange range(t.rows * parts);
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t first = tile % parts * TILE;
        const int64_t at = tile / parts * t.length + first;
        const int64_t count = Min(TILE, t.length - first);
        const int64_t lanes = AlignUp(count, REPEAT);
        reader.Read(at, count);
        MakePayloads(payloads, reader.values, numbers, first, lanes);
        MakeKeys(reader.values, ordered, t.direction, lanes);
        Duplicate(keys, -INFINITE, lanes);
        Convert(keys, reader.values, count);
        const LocalTensor<float> run = out.AllocTensor<float>();
        const int64_t words = RECORD * Min(count, t.keep);
        Convert(run, sorter.Sort(keys, payloads, 1, lanes), words);
        CopyOut(out, Global<float>(runs)[RECORD * at], run, words);
    }
}

// The records that may yet be among the first `keep` of a run. They are sorted only when they fill a tile.
class Candidates {
public:
    __aicore__ inline Candidates(TPipe& pipe, int64_t keep)
        : sorter_(pipe),
          keys_(Reserve<float>(pipe, TILE)),
          payloads_(Reserve<int32_t>(pipe, TILE)),
          newKeys_(Reserve<float>(pipe, TILE)),
          newPayloads_(Reserve<int32_t>(pipe, TILE)),
          wanted_(Reserve<uint8_t>(pipe, TILE / 8)),
          keep_(keep)
    {
        Duplicate(payloads_, 0, TILE);
    }

    // The most records that can be added at once.
    __aicore__ inline int64_t Room() const { return TILE - AlignUp(keep_, REPEAT); }

    __aicore__ inline void Start(const LocalTensor<float>& keys, const LocalTensor<int32_t>& payloads, int64_t count)
    {
        Clear();
        Append(keys, payloads, count);
        hasLeast_ = false;
    }

    // Takes those above the last key that a sort has kept. One that ties with it came later, and so sorts after it.
    __aicore__ inline void Add(const LocalTensor<float>& keys, const LocalTensor<int32_t>& payloads, int64_t count)
    {
        if (!hasLeast_) {
            Prune();
        }
        CompareScalar(wanted_, keys, least_, CMPMODE::GT, AlignUp(count, REPEAT));
        const int64_t hits = Compact(newKeys_, keys, As<uint32_t>(wanted_), count);
        if (hits == 0) {
            return;
        }
        Compact(newPayloads_, payloads, As<uint32_t>(wanted_), count);
        if (held_ + hits > TILE) {
            Prune();
        }
        Append(newKeys_, newPayloads_, hits);
    }

    // The result lasts until the next call.
    __aicore__ inline LocalTensor<float> Sorted() { return sorter_.Sort(keys_, payloads_, 1, AlignUp(held_, 32)); }

private:
    // The gaps between the records get a key that sorts last.
    __aicore__ inline void Clear()
    {
        Duplicate(keys_, -INFINITE, TILE);
        held_ = 0;
    }

    __aicore__ inline void Append(const LocalTensor<float>& keys, const LocalTensor<int32_t>& payloads, int64_t count)
    {
        Convert(keys_[held_], keys, count);
        Convert(payloads_[held_], payloads, count);
        held_ += AlignUp(count, 32 / sizeof(float));
    }

    __aicore__ inline void Prune()
    {
        const LocalTensor<float> records = Sorted();
        least_ = records.GetValue(RECORD * (keep_ - 1));
        hasLeast_ = true;
        Clear();
        Compact(keys_, records, EVEN, RECORD * keep_);
        Compact(payloads_, As<int32_t>(records), ODD, RECORD * keep_);
        held_ = AlignUp(keep_, 32 / sizeof(float));
    }

    TileSorter sorter_;
    const LocalTensor<float> keys_;
    const LocalTensor<int32_t> payloads_;
    const LocalTensor<float> newKeys_;
    const LocalTensor<int32_t> newPayloads_;
    const LocalTensor<uint8_t> wanted_;
    const int64_t keep_;
    int64_t held_ = 0;
    float least_ = 0.0f;
    bool hasLeast_ = false;
};

// Where few of a row are kept, a run spans `span` elements, most of which are never sorted.
template <typename Config>
__global__ __vector__ void FilteredRunsKernel(GM_ADDR input, GM_ADDR runs, Tiling t, int64_t span)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    Candidates candidates(pipe, t.keep);
    ValueReader<typename Config::T> reader(pipe, input);
    OutQueue out;
    pipe.InitBuffer(out, 2, MAX_FILTERED * RECORD * sizeof(float));
    const LocalTensor<int32_t> numbers = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> payloads = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<uint8_t> ordered = Reserve<uint8_t>(pipe, TILE / 8);
    CreateVecIndex(numbers, 0, TILE);

    const int64_t parts = CeilDiv(t.length, span);
    const CoreRange range(t.rows * parts);
    for (int64_t item = range.begin; item < range.end; ++item) {
        const int64_t rowStart = item / parts * t.length;
        const int64_t begin = item % parts * span;
        const int64_t end = Min(t.length, begin + span);
        for (int64_t first = begin; first < end; first += candidates.Room()) {
            const int64_t count = Min(candidates.Room(), end - first);
            const int64_t lanes = AlignUp(count, REPEAT);
            reader.Read(rowStart + first, count);
            MakePayloads(payloads, reader.values, numbers, first, lanes);
            MakeKeys(reader.values, ordered, t.direction, lanes);
            if (first == begin) {
                candidates.Start(reader.values, payloads, count);
            } else {
                candidates.Add(reader.values, payloads, count);
            }
        }
        const LocalTensor<float> run = out.AllocTensor<float>();
        const int64_t words = RECORD * Min(end - begin, t.keep);
        Convert(run, candidates.Sorted(), words);
        CopyOut(out, Global<float>(runs)[RECORD * (rowStart + begin)], run, words);
    }
}

// Turns the sorted records of long rows back into values and indices.
template <typename Config, typename Index>
__global__ __vector__ void UnpackKernel(GM_ADDR sorted, GM_ADDR values, GM_ADDR indices, Tiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    InQueue in;
    pipe.InitBuffer(in, 2, TILE * RECORD * sizeof(float));
    ResultWriter<typename Config::T, Index> writer(pipe, values, indices);
    const LocalTensor<float> keys = Reserve<float>(pipe, TILE);
    const LocalTensor<int32_t> payloads = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> signs = Reserve<int32_t>(pipe, TILE);

    const int64_t parts = CeilDiv(t.keep, TILE);
    const CoreRange range(t.rows * parts);
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t row = tile / parts;
        const int64_t first = tile % parts * TILE;
        const int64_t count = Min(TILE, t.keep - first);
        LocalTensor<float> records =
            CopyIn(in, Global<float>(sorted)[RECORD * (row * t.length + first)], RECORD * count);
        Compact(keys, records, EVEN, RECORD * count);
        Compact(payloads, As<int32_t>(records), ODD, RECORD * count);
        in.FreeTensor(records);
        SignBits(signs, payloads, count);
        Sub(payloads, payloads, signs, count);
        Abs(keys, keys, count);
        Add(As<int32_t>(keys), As<int32_t>(keys), signs, count);
        writer.Write(row * t.keep + first, keys, payloads, count);
    }
}

// Where NaN and +inf tied in a long row, this lists them again from the input, one kind after the other.
template <typename Config, typename Index>
__global__ __vector__ void NanKernel(GM_ADDR input, GM_ADDR sorted, GM_ADDR values, GM_ADDR indices, Tiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    ValueReader<typename Config::T> reader(pipe, input);
    ResultWriter<typename Config::T, Index> writer(pipe, values, indices);
    const LocalTensor<int32_t> numbers = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> positions = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<float> found = Reserve<float>(pipe, TILE);
    const LocalTensor<uint8_t> wanted = Reserve<uint8_t>(pipe, TILE / 8);
    CreateVecIndex(numbers, 0, TILE);

    const bool descending = t.direction > 0;
    const CoreRange range(t.rows);
    for (int64_t row = range.begin; row < range.end; ++row) {
        const GlobalTensor<float> records = Global<float>(sorted)[RECORD * row * t.length];
        if (descending ? records.GetValue(0) != INFINITE : records.GetValue(RECORD * (t.keep - 1)) != -INFINITE) {
            continue;
        }
        int64_t done = descending ? 0 : CountAbove(records, t.keep, -INFINITE);
        for (int64_t pass = 0; pass < 2; ++pass) {
            for (int64_t first = 0; first < t.length && done < t.keep; first += TILE) {
                const int64_t count = Min(TILE, t.length - first);
                reader.Read(row * t.length + first, count);
                if (descending == (pass == 0)) {
                    Compare(wanted, reader.values, reader.values, CMPMODE::EQ, TILE);
                    Not(As<uint16_t>(wanted), As<uint16_t>(wanted), TILE / 16);
                } else {
                    CompareScalar(wanted, reader.values, INFINITE, CMPMODE::EQ, TILE);
                }
                const int64_t hits = Min(Compact(found, reader.values, As<uint32_t>(wanted), count), t.keep - done);
                if (hits > 0) {
                    Compact(positions, numbers, As<uint32_t>(wanted), count);
                    Adds(positions, positions, static_cast<int32_t>(first), hits);
                    writer.Write(row * t.keep + done, found, positions, hits);
                    done += hits;
                }
            }
        }
    }
}

template <typename Config, typename Index = int64_t>
void SortRows(Job& job, uint8_t* input, uint8_t* values, uint8_t* indices, Tiling t)
{
    if (t.length <= TILE) {
        t.tileRows = opreg::Min(t.rows, TILE / (opreg::CeilDiv(t.length, 32) * 32));
        if (job.Ok()) {
            ShortRowsKernel<Config, Index>
                <<<job.Blocks(opreg::CeilDiv(t.rows, t.tileRows)), nullptr, job.Stream()>>>(input, values, indices, t);
        }
        return;
    }
    uint8_t* runs = job.Workspace(t.rows * t.length * RECORD * sizeof(float));
    // More runs to a row than two merges can join cost more in launches than their cores save.
    const int64_t parts = opreg::Max(1, opreg::Min(job.cores / t.rows, WAYS * WAYS));
    const int64_t span = t.keep <= MAX_FILTERED ? opreg::Max(TILE, opreg::CeilDiv(t.length, parts)) : TILE;
    const uint32_t blocks = job.Blocks(t.rows * opreg::CeilDiv(t.length, span));
    if (job.Ok() && span > TILE) {
        FilteredRunsKernel<Config><<<blocks, nullptr, job.Stream()>>>(input, runs, t, span);
    } else if (job.Ok()) {
        RunsKernel<Config><<<blocks, nullptr, job.Stream()>>>(input, runs, t);
    }
    uint8_t* sorted = MergeRuns<Config>(job, runs, t.rows, t.length, span, t.keep);
    if (job.Ok()) {
        UnpackKernel<Config, Index>
            <<<job.Blocks(t.rows * opreg::CeilDiv(t.keep, TILE)), nullptr, job.Stream()>>>(sorted, values, indices, t);
        NanKernel<Config, Index><<<job.Blocks(t.rows), nullptr, job.Stream()>>>(input, sorted, values, indices, t);
    }
}

template <typename Config>
bool LargestFirst(const typename Config::Args& args)
{
    if constexpr (Config::KIND == Kind::TOPK) {
        return args.largest;
    } else {
        return args.descending;
    }
}

template <typename Config>
int32_t Check(const typename Config::Args& args)
{
    const Extents input(args.input);
    if (!input.Has(args.dim)) {
        return RefuseDim(args);
    }
    const int32_t axis = input.Wrap(args.dim);
    if (input.at[axis] > MAX_SORTED) {
        return args.context.Refuse("axis %d has %ld elements, but the most is %ld", axis, input.at[axis], MAX_SORTED);
    }
    Extents out = input;
    if constexpr (Config::KIND == Kind::TOPK) {
        if (args.k < 0 || args.k > input.at[axis]) {
            return args.context.Refuse("k is %ld, but must be from 0 to %ld", args.k, input.at[axis]);
        }
        if (args.input.rank > 0) {
            out = input.With(axis, args.k);
        }
    }
    if (CheckOutput(args.context, "values", args.values, out) != OPREG_OK) {
        return OPREG_REFUSED;
    }
    return CheckOutput(args.context, "indices", args.indices, out);
}

template <typename Config>
int32_t Launch(const typename Config::Args& args)
{
    const Extents out(args.values);
    if (out.Numel() == 0) {
        return OPREG_OK;
    }
    const int32_t axis = out.Wrap(args.dim);
    const int64_t outer = out.Before(axis);
    const int64_t inner = out.After(axis);
    const float direction = LargestFirst<Config>(args) ? 1.0f : -1.0f;
    const Tiling t{outer * inner, Extents(args.input).at[axis], out.at[axis], 0, direction};
    Job job{args.context, args.cores};
    uint8_t* input =
        inner == 1 ? args.input.Data() : AxisLast<Config>(job, args.input.Data(), Config::SIZE, outer, t.length, inner);
    if (inner == 1 || t.keep == 1) {
        SortRows<Config>(job, input, args.values.Data(), args.indices.Data(), t);
    } else {
        uint8_t* values = job.Workspace(out.Numel() * Config::SIZE);
        uint8_t* indices = job.Workspace(out.Numel() * sizeof(int64_t));
        SortRows<Config>(job, input, values, indices, t);
        LaunchTranspose<Config>(job, values, args.values.Data(), Config::SIZE, outer, inner, t.keep);
        LaunchTranspose<Config>(job, indices, args.indices.Data(), sizeof(int64_t), outer, inner, t.keep);
    }
    return job.status;
}

}  // namespace opreg::kinds::sort

#endif

// The rules are those of hicann/runtime@681ef761: docs/zh/dev_guide/04-01_single_stream_capture.md. Events join other
// streams to a capture, and a graph runs the tasks of all in the order in which they were queued.
#include "capture.h"

#include <stddef.h>
#include <string.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "launched.h"

namespace opreg::host {
namespace {

using Graph = std::vector<Task>;

struct Capture {
    Graph* graph;
    aclmdlRICaptureMode mode;
    pthread_t thread;
    bool began = true;                           // and did not join
    std::map<aclrtStream, size_t> follows = {};  // how many tasks of each stream, itself among them
};

struct Graphs {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    std::map<aclrtStream, Capture> captures;
    std::map<aclrtEvent, Capture> events;  // each as its stream was when it was recorded
    std::set<void*> finished;
};

// Never destroyed, as a program's own destructors may still call ACL.
Graphs& TheGraphs()
{
    static Graphs& graphs = *new Graphs;
    return graphs;
}

thread_local aclmdlRICaptureMode threadMode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;

// Room for a kernel's arguments, at any alignment that their types ask for.
struct alignas(512) ArgumentBlock {
    char bytes[512];
};

aclError RefuseInCapture(aclError code, const char* function)
{
    return Refuse(code, Format("%s: waits for the device, which a graph capture does not allow", function));
}

void Forget(std::map<void*, Capture>& captures, const Graph* graph)
{
    for (auto each = captures.begin(); each != captures.end();) {
        each = each->second.graph == graph ? captures.erase(each) : std::next(each);
    }
}

aclError CheckGraph(const char* function, aclmdlRI graph)
{
    Lock lock(TheGraphs().lock);
    if (TheGraphs().finished.count(graph) == 0) {
        return Refuse(ACL_ERROR_RT_PARAM_INVALID, Format("%s: no finished capture gave this graph", function));
    }
    return ACL_SUCCESS;
}

}  // namespace

bool IsCapturing(aclrtStream stream)
{
    Lock lock(TheGraphs().lock);
    return TheGraphs().captures.count(stream) != 0;
}

aclError Enqueue(aclrtStream stream, Task task)
{
    {
        Lock lock(TheGraphs().lock);
        const auto capture = TheGraphs().captures.find(stream);
        if (capture != TheGraphs().captures.end()) {
            capture->second.graph->push_back(std::move(task));
            ++capture->second.follows[stream];
            return ACL_SUCCESS;
        }
    }
    return task(stream);
}

void RecordLaunch(const LaunchRequest& request)
{
    std::vector<ArgumentBlock> arguments(request.closureBytes / sizeof(ArgumentBlock) + 1);
    memcpy(arguments.data(), request.closure, request.closureBytes);
    Enqueue(request.stream, [request, arguments](aclrtStream stream) {
        LaunchRequest replay = request;
        replay.stream = stream;
        replay.closure = arguments.data();
        RunKernel(replay);
        return ACL_SUCCESS;
    });
}

void MarkEvent(aclrtEvent event, aclrtStream stream)
{
    Lock lock(TheGraphs().lock);
    TheGraphs().events.erase(event);
    if (const auto capture = TheGraphs().captures.find(stream); capture != TheGraphs().captures.end()) {
        TheGraphs().events.emplace(event, capture->second);
    }
}

aclError FollowEvent(aclrtStream stream, aclrtEvent event)
{
    Lock lock(TheGraphs().lock);
    const auto marked = TheGraphs().events.find(event);
    if (marked == TheGraphs().events.end()) {
        return ACL_SUCCESS;
    }
    if (stream == nullptr) {
        return Refuse(ACL_ERROR_RT_PARAM_INVALID, "aclrtStreamWaitEvent: the default stream cannot be captured");
    }
    const Capture& source = marked->second;
    Capture& capture =
        TheGraphs().captures.emplace(stream, Capture{source.graph, source.mode, source.thread, false}).first->second;
    if (capture.graph != source.graph) {
        return Refuse(ACL_ERROR_RT_CAPTURE_DEPENDENCY, "aclrtStreamWaitEvent: the event belongs to another capture");
    }
    for (const auto& [other, tasks] : source.follows) {
        capture.follows[other] = std::max(capture.follows[other], tasks);
    }
    return ACL_SUCCESS;
}

aclError CheckStreamWait(const char* function, aclrtStream stream)
{
    return IsCapturing(stream) ? RefuseInCapture(ACL_ERROR_RT_STREAM_CAPTURED, function) : ACL_SUCCESS;
}

aclError CheckDeviceWait(const char* function)
{
    Lock lock(TheGraphs().lock);
    return TheGraphs().captures.empty() ? ACL_SUCCESS : RefuseInCapture(ACL_ERROR_RT_STREAM_CAPTURED, function);
}

aclError CheckBlockingAccess(const char* function)
{
    if (threadMode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED) {
        return ACL_SUCCESS;
    }
    Lock lock(TheGraphs().lock);
    for (const auto& [stream, capture] : TheGraphs().captures) {
        const bool own = pthread_equal(capture.thread, pthread_self());
        const bool global = capture.mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL && threadMode == capture.mode;
        if (own ? capture.mode != ACL_MODEL_RI_CAPTURE_MODE_RELAXED : global) {
            return RefuseInCapture(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT, function);
        }
    }
    return ACL_SUCCESS;
}

}  // namespace opreg::host

using namespace opreg::host;

extern "C" {

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)
{
    if (stream == nullptr) {
        return Refuse(ACL_ERROR_RT_PARAM_INVALID, "aclmdlRICaptureBegin: the default stream cannot be captured");
    }
    Lock lock(TheGraphs().lock);
    if (TheGraphs().captures.count(stream) != 0) {
        return Refuse(ACL_ERROR_RT_STREAM_CAPTURED, "aclmdlRICaptureBegin: the stream is already being captured");
    }
    TheGraphs().captures[stream] = {new Graph, mode, pthread_self()};
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI)
{
    Lock lock(TheGraphs().lock);
    const auto capture = TheGraphs().captures.find(stream);
    const bool active = capture != TheGraphs().captures.end();
    if (status != nullptr) {
        *status = active ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    }
    if (modelRI != nullptr) {
        *modelRI = active ? capture->second.graph : nullptr;
    }
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI)
{
    if (modelRI == nullptr) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclmdlRICaptureEnd: the result's pointer is null");
    }
    Lock lock(TheGraphs().lock);
    const auto capture = TheGraphs().captures.find(stream);
    if (capture == TheGraphs().captures.end()) {
        return Refuse(ACL_ERROR_RT_STREAM_NOT_CAPTURED, "aclmdlRICaptureEnd: the stream is not being captured");
    }
    if (!capture->second.began) {
        return Refuse(ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED, "aclmdlRICaptureEnd: the capture began on another stream");
    }
    Graph* graph = capture->second.graph;
    size_t followed = 0;
    for (const auto& [other, tasks] : capture->second.follows) {
        followed += tasks;
    }
    Forget(TheGraphs().captures, graph);
    Forget(TheGraphs().events, graph);
    if (followed != graph->size()) {
        delete graph;
        return Refuse(ACL_ERROR_RT_STREAM_UNJOINED,
                      "aclmdlRICaptureEnd: the stream has not waited for all the work of those that joined it");
    }
    *modelRI = graph;
    TheGraphs().finished.insert(*modelRI);
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode)
{
    if (mode == nullptr) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclmdlRICaptureThreadExchangeMode: the mode's pointer is null");
    }
    std::swap(*mode, threadMode);
    return ACL_SUCCESS;
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream)
{
    if (const aclError status = CheckGraph(__func__, modelRI)) {
        return status;
    }
    if (IsCapturing(stream)) {
        return Refuse(ACL_ERROR_RT_STREAM_CAPTURED, "aclmdlRIExecuteAsync: the stream is being captured");
    }
    for (const Task& task : *static_cast<Graph*>(modelRI)) {
        if (const aclError status = task(stream)) {
            return status;
        }
    }
    return ACL_SUCCESS;
}

aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t)
{
    if (const aclError status = CheckGraph(__func__, modelRI)) {
        return status;
    }
    if (path == nullptr ||
        !(std::ofstream(path) << "{\"tasks\": " << static_cast<Graph*>(modelRI)->size() << "}" << std::endl)) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclmdlRIDebugJsonPrint: cannot write to the path");
    }
    return ACL_SUCCESS;
}

aclError aclmdlRIDestroy(aclmdlRI modelRI)
{
    if (const aclError status = CheckGraph(__func__, modelRI)) {
        return status;
    }
    Lock lock(TheGraphs().lock);
    TheGraphs().finished.erase(modelRI);
    delete static_cast<Graph*>(modelRI);
    return ACL_SUCCESS;
}

}  // extern "C"

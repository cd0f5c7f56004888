// Only the names matter: nothing compiles this file.
#pragma once

template <typename... Arguments>
struct OwnMmad {
};

template <typename... Arguments>
struct OwnEpilogue {
};

struct OwnScheduler {};

template <typename... Arguments>
struct OwnKernel {
};

// Gives weir-partial the name of an element whose code it lacks.
#pragma once
#include <click/config.h>
#include <stdexcept>

// scripts/run reads the graph before it builds, so this is met only by running weir-partial itself.
#define LEFT_OUT(Class)                                                                            \
    static const runner::Export left_out_##Class(#Class, []() -> Element * {                       \
        throw std::runtime_error("this runner was built without " #Class                           \
                                 "; use scripts/run, or run make for the whole one");              \
    });

// A fuzzer's input as a conversation, for the protocol parsers.
#pragma once

#include "../unit/any_cut.hh"
#include "support.hh"

namespace weir::fuzz {

using namespace proto;

/// A byte of settings, then for each turn a byte with its direction and gap, a length and bytes.
inline std::string seed_of(const std::vector<test::Turn> &turns) {
    std::string seed(1, '\0');
    for (const test::Turn &turn : turns)
        seed += test::number(1, turn.gap << 1 | turn.direction) + test::counted(2, turn.bytes);
    return seed;
}

inline std::vector<test::Turn> turns_on(Tape &tape) {
    std::vector<test::Turn> turns;
    while (!tape.empty()) {
        const uint8_t kind = tape.u8();
        const uint64_t gap = kind < 0xF0 ? kind >> 1 : uint64_t{1} << (kind & 0x0F) * 2;
        turns.push_back(
            {static_cast<Direction>(kind & 1), std::string(tape.take(tape.u16())), gap});
    }
    return turns;
}

/// The findings must not depend on the cuts. With no memory to spare they may, so that is only run.
template <typename Transcript>
void run_turns(std::string_view input) {
    Tape tape(input);
    const uint8_t settings = tape.u8();
    const bool picked_up = (settings & 1) != 0;
    ParserLimits limits;
    limits.head_size = (settings & 2) != 0 ? 64 : limits.head_size;
    limits.inflate_size = (settings & 4) != 0 ? 10 : 100'000;

    const std::vector<test::Turn> turns = turns_on(tape);
    if ((settings & 8) == 0) {
        test::in_any_cut<Transcript>(turns, limits, picked_up, {settings / 16U + 1});
        return;
    }
    limits.memory = 0;
    const auto size = [] { return 7; };
    Transcript(limits).run(turns, size, picked_up);
}

} // namespace weir::fuzz

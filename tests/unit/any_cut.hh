// Checks that a parser's findings do not depend on where the packets end.
#pragma once

#include <random>

#include <gtest/gtest.h>

#include "conversation.hh"
#include "weir/parser_limits.hh"

namespace weir::test {

using namespace proto;

/// The transcript of whole turns. Pieces of up to each of `sizes` must give the same.
template <typename Transcript>
std::string in_any_cut(const std::vector<Turn> &turns, const ParserLimits &limits = {},
                       bool picked_up = false,
                       std::initializer_list<size_t> sizes = {1, 3, 20, 1500}) {
    Transcript uncut(limits);
    uncut.run(turns, whole, picked_up);
    std::minstd_rand random(turns.size());
    for (const size_t largest : sizes) {
        Transcript cut(limits);
        const auto size = [&] { return 1 + random() % largest; };
        cut.run(turns, size, picked_up);
        EXPECT_TRUE(cut.text == uncut.text) << cut.text.substr(0, 300) << "\nis not\n"
                                            << uncut.text.substr(0, 300);
        EXPECT_TRUE(cut.details == uncut.details) << cut.details.substr(0, 300) << "\nis not\n"
                                                  << uncut.details.substr(0, 300);
    }
    return uncut.text;
}

} // namespace weir::test

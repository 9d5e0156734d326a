// Passes bytes through a message's windows, and has its candidates evaluated before any are dropped.
#pragma once

#include "detect/rules/message.hh"

namespace weir::detect::rules {

/// An object lives only while one event is handled.
class MessageReader {
  protected:
    MessageReader(Detector &detector, const MatchContext &context, const RuleGroup &group,
                  Message *message)
        : _detector(detector), _context(context), _group(group), _message(message) {}
    ~MessageReader() = default;

    virtual Interpretations interpretations_for(const ReadLimit &read_limit) = 0;
    /// Some candidates are about to be evaluated.
    virtual void before_round() {}

    void add(Window &window, Bytes bytes);
    void skip_gap(Window &window, uint64_t position);
    /// Makes candidates of the rules whose fast patterns are in the new bytes.
    void scan();
    void decide(const ReadLimit &read_limit, const RoundPlan &round_plan = {});
    /// Drops all of a window, and what rules have found in it.
    void clear(Window &window);
    /// After a reload, lets the new rules read what is still in the windows.
    void scan_again();

    Detector &_detector;
    MatchContext _context;
    const RuleGroup &_group;
    Message *_message;

  private:
    void scan(Window &window);
    void slide(Window &window);
};

} // namespace weir::detect::rules

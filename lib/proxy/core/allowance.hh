// A token bucket.
#pragma once

#include "weir/bytes.hh"

namespace weir::proxy {

class Allowance {
  public:
    /// It starts full.
    Allowance(double capacity, double per_second)
        : _capacity(capacity), _per_second(per_second), _tokens(capacity) {}

    void add(double tokens) { _tokens = std::min(_capacity, _tokens + tokens); }
    /// Takes one token, if there is one.
    bool take(Time now) {
        add(_per_second * static_cast<double>(now - _time) / second);
        _time = now;
        if (_tokens < 1)
            return false;
        --_tokens;
        return true;
    }

  private:
    double _capacity;
    double _per_second;
    double _tokens;
    Time _time = 0;
};

} // namespace weir::proxy

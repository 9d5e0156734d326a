#pragma once
#include <click/string.hh>

/// A moment or a span, in nanoseconds.
class Timestamp {
  public:
    using seconds_type = int32_t;
    using value_type = int64_t;
    enum { nsec_per_sec = 1'000'000'000, nsec_per_msec = 1'000'000, nsec_per_usec = 1'000 };

    static Timestamp make_nsec(value_type nsec) {
        Timestamp time;
        time._nsec = nsec;
        return time;
    }
    static Timestamp make_nsec(seconds_type sec, uint32_t nsec) {
        return make_nsec(value_type{sec} * nsec_per_sec + nsec);
    }
    static Timestamp make_usec(value_type usec) { return make_nsec(usec * nsec_per_usec); }
    static Timestamp make_usec(seconds_type sec, uint32_t usec) {
        return make_nsec(sec, usec * nsec_per_usec);
    }
    static Timestamp make_msec(value_type msec) { return make_nsec(msec * nsec_per_msec); }
    static Timestamp make_sec(seconds_type sec) { return make_nsec(sec, 0); }
    static Timestamp now();
    static Timestamp now_steady();

    /// Whole seconds, rounded down, and the part of a second that is left.
    seconds_type sec() const { return static_cast<seconds_type>((_nsec - nsec()) / nsec_per_sec); }
    uint32_t nsec() const { return (_nsec % nsec_per_sec + nsec_per_sec) % nsec_per_sec; }
    uint32_t usec() const { return nsec() / nsec_per_usec; }

    value_type nsecval() const { return _nsec; }
    value_type usecval() const { return _nsec / nsec_per_usec; }
    value_type msecval() const { return _nsec / nsec_per_msec; }
    double doubleval() const { return static_cast<double>(_nsec) / double{nsec_per_sec}; }
    explicit operator bool() const { return _nsec != 0; }

    friend Timestamp operator+(Timestamp a, Timestamp b) { return make_nsec(a._nsec + b._nsec); }
    friend Timestamp operator-(Timestamp a, Timestamp b) { return make_nsec(a._nsec - b._nsec); }
    friend bool operator==(Timestamp a, Timestamp b) { return a._nsec == b._nsec; }
    friend bool operator!=(Timestamp a, Timestamp b) { return a._nsec != b._nsec; }
    friend bool operator<(Timestamp a, Timestamp b) { return a._nsec < b._nsec; }
    friend bool operator<=(Timestamp a, Timestamp b) { return a._nsec <= b._nsec; }
    friend bool operator>(Timestamp a, Timestamp b) { return a._nsec > b._nsec; }
    friend bool operator>=(Timestamp a, Timestamp b) { return a._nsec >= b._nsec; }

  private:
    value_type _nsec = 0;
};

// A capture in memory without a copy, for threads to share.
#pragma once

#include <memory>

#include "weir/bytes.hh"

namespace weir::io::capture {

struct Region;

/// A private mapping of a whole file. Threads read the page cache directly, which is faster than
/// reading bytes that another core has just copied. If the file shrinks, the missing pages read as
/// zeros instead of killing the process with SIGBUS.
class Mapping {
  public:
    /// Null if the file cannot be mapped.
    static std::shared_ptr<Mapping> of(int descriptor, size_t size);
    explicit Mapping(Region &region) : _region(region) {}
    ~Mapping();
    Mapping(const Mapping &) = delete;
    Mapping &operator=(const Mapping &) = delete;

    Bytes bytes() const;
    /// Whether any page has been replaced by zeros.
    bool damaged() const;

  private:
    Region &_region;
};

/// A stretch of a mapping, whose pages leave the process when nothing points into it any more.
class Window {
  public:
    /// The most that one fault maps.
    static constexpr size_t huge_page = 2 << 20;
    /// A window is a whole number of huge pages, or a fault in the next window would map part of a
    /// released one again. It is several, because releasing a window interrupts every core.
    static constexpr size_t size = 4 * huge_page;

    /// The window of `mapping` that holds the byte at `inside`.
    Window(std::shared_ptr<Mapping> mapping, const uint8_t *inside);
    ~Window();
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;

    const uint8_t *end() const { return _bytes.end(); }

  private:
    std::shared_ptr<Mapping> _mapping;
    Bytes _bytes;
};

} // namespace weir::io::capture

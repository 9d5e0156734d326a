// A capture in memory without a copy, for threads to share.
#pragma once

#include <memory>

#include "weir/bytes.hh"

namespace weir::capture {

struct Region;

/// A private mapping of a whole file. Bytes that one core copied are slow to reach another, while
/// the page cache's are not. A page that the file no longer has reads as zeros, where it would
/// otherwise kill the process.
class Mapping {
  public:
    /// Null if the file cannot be mapped.
    static std::shared_ptr<Mapping> of(int descriptor, size_t size);
    explicit Mapping(Region &region) : _region(region) {}
    ~Mapping();
    Mapping(const Mapping &) = delete;
    Mapping &operator=(const Mapping &) = delete;

    const uint8_t *data() const;
    /// Whether any page has been replaced by zeros.
    bool damaged() const;
    /// Brings a part into the calling core's cache.
    static void load(Bytes part);

  private:
    Region &_region;
};

/// A stretch of a mapping, whose pages leave the process when nothing points into it any more.
struct Window {
    Window(std::shared_ptr<Mapping> whole, const uint8_t *start)
        : mapping(std::move(whole)), begin(start), end(start) {}
    ~Window();
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;

    std::shared_ptr<Mapping> mapping;
    const uint8_t *begin;
    const uint8_t *end;
};

} // namespace weir::capture

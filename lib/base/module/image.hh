// A shared object in memory, before the loader sees it.
#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

/// Each call throws `std::invalid_argument` unless the bytes are a whole 64-bit shared object. The
/// loader would map a file that is cut short, and crash on reading it.
class Image {
  public:
    explicit Image(std::string bytes);

    /// The string that an exported `char` array holds.
    std::optional<std::string_view> text_of(std::string_view symbol) const;
    /// Makes the object use its own definition of every name that it defines. Otherwise a class
    /// of the host's with the same name would stand in for its own, and so would the statics of
    /// any earlier object that g++ marked as unique, which also could never be unloaded.
    void bind_locally();

    std::string_view bytes() const { return _bytes; }

  private:
    std::string_view range(uint64_t offset, uint64_t size) const;
    template <typename T>
    T load(uint64_t offset) const;
    const Elf64_Shdr &section(size_t index) const;
    std::string_view text_in(const Elf64_Shdr &section, uint64_t offset) const;
    /// Calls `visit(symbol, name, offset)` for each dynamic symbol that the object defines.
    template <typename Visitor>
    void for_each_definition(Visitor visit) const;

    std::string _bytes;
    std::vector<Elf64_Shdr> _sections;
};

} // namespace weir::base

#include "base/module/image.hh"

#include <cstring>
#include <stdexcept>

namespace weir::base {
namespace {

void require(bool condition) {
    if (!condition)
        throw std::invalid_argument("not a shared object, or cut short");
}

} // namespace

std::string_view Image::range(uint64_t offset, uint64_t size) const {
    require(offset <= _bytes.size() && size <= _bytes.size() - offset);
    return bytes().substr(offset, size);
}

template <typename T>
T Image::load(uint64_t offset) const {
    T value;
    std::memcpy(&value, range(offset, sizeof value).data(), sizeof value);
    return value;
}

Image::Image(std::string bytes) : _bytes(std::move(bytes)) {
    const auto header = load<Elf64_Ehdr>(0);
    require(range(0, SELFMAG) == ELFMAG && header.e_ident[EI_CLASS] == ELFCLASS64 &&
            header.e_type == ET_DYN);
    for (size_t index = 0; index < header.e_phnum; ++index) {
        const auto segment = load<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr));
        range(segment.p_offset, segment.p_filesz);
    }
    for (size_t index = 0; index < header.e_shnum; ++index)
        _sections.push_back(load<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr)));
}

const Elf64_Shdr &Image::section(size_t index) const {
    require(index < _sections.size());
    return _sections[index];
}

std::string_view Image::text_in(const Elf64_Shdr &section, uint64_t offset) const {
    require(offset < section.sh_size);
    const std::string_view rest = range(section.sh_offset, section.sh_size).substr(offset);
    return rest.substr(0, rest.find('\0'));
}

template <typename Visitor>
void Image::for_each_definition(Visitor visit) const {
    for (const Elf64_Shdr &table : _sections) {
        if (table.sh_type != SHT_DYNSYM)
            continue;
        for (uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
            const auto symbol = load<Elf64_Sym>(table.sh_offset + at);
            if (symbol.st_shndx != SHN_UNDEF)
                visit(symbol, text_in(section(table.sh_link), symbol.st_name),
                      table.sh_offset + at);
        }
        return;
    }
}

std::optional<std::string_view> Image::text_of(std::string_view wanted) const {
    std::optional<std::string_view> text;
    for_each_definition([&](const Elf64_Sym &symbol, std::string_view name, uint64_t) {
        if (name != wanted)
            return;
        const Elf64_Shdr &home = section(symbol.st_shndx);
        text = text_in(home, symbol.st_value - home.sh_addr);
    });
    return text;
}

void Image::bind_locally() {
    for_each_definition([this](Elf64_Sym symbol, std::string_view, uint64_t offset) {
        if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE)
            symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
        if (ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT)
            symbol.st_other |= STV_PROTECTED;
        std::memcpy(&_bytes[offset], &symbol, sizeof symbol);
    });
}

} // namespace weir::base

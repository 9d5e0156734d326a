// A module's file, as it is read before the loader sees it.
// Instruments: lib/base/module/image.cc
#include "base/module/image.hh"
#include "support.hh"

namespace weir::fuzz {

/// A shared object that defines `name` as "text", in one section with the symbols' names.
std::vector<std::string> seeds() {
    struct Object {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        Elf64_Shdr none, symbols, strings;
        Elf64_Sym symbol;
        char text[16];
    } object{};
    std::copy_n(ELFMAG, SELFMAG, object.header.e_ident);
    object.header.e_ident[EI_CLASS] = ELFCLASS64;
    object.header.e_type = ET_DYN;
    object.header.e_phoff = offsetof(Object, segment);
    object.header.e_phnum = 1;
    object.header.e_shoff = offsetof(Object, none);
    object.header.e_shnum = 3;
    object.symbols.sh_type = SHT_DYNSYM;
    object.symbols.sh_offset = offsetof(Object, symbol);
    object.symbols.sh_size = sizeof object.symbol;
    object.symbols.sh_link = object.symbol.st_shndx = 2;
    object.strings.sh_offset = offsetof(Object, text);
    object.strings.sh_size = sizeof object.text;
    object.symbol.st_value = 5;
    std::copy_n("name\0text", 9, object.text);
    return {{reinterpret_cast<const char *>(&object), sizeof object}};
}

void run(std::string_view input) try {
    Image image{std::string(input)};
    if (const auto text = image.text_of("name"))
        EXPECT_NE(input.find(*text), std::string_view::npos);
    image.bind_locally();
    EXPECT_EQ(image.bytes().size(), input.size());
} catch (const std::invalid_argument &refusal) {
    EXPECT_STREQ(refusal.what(), "not a shared object, or cut short");
}

} // namespace weir::fuzz

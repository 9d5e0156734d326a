#include "program_file.hh"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdlib>
#include <stdexcept>

#include "base/ascii.hh"
#include "base/file.hh"

namespace weir::delegate {
namespace {

/// The kernel follows as many scripts, and reads as much of a script's first line.
constexpr int max_interpreters = 5;
constexpr size_t max_first_line = 256;
constexpr size_t max_table_size = 64 * mebibyte;

/// Returns less if the file ends sooner.
std::string read_part(const File &file, uint64_t offset, uint64_t size) {
    std::string bytes(std::min<uint64_t>(size, max_table_size), '\0');
    const ssize_t count = pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    bytes.resize(std::max<ssize_t>(count, 0));
    return bytes;
}

template <typename Record>
Record read_record(const File &file, uint64_t offset) {
    std::string bytes = read_part(file, offset, sizeof(Record));
    bytes.resize(sizeof(Record));
    return ascii::bytes_of(bytes).load<Record>(0);
}

/// What matters here of an executable file.
struct Elf {
    explicit Elf(const File &file) : header(read_record<Elf64_Ehdr>(file, 0)) {
        if (header.e_ident[EI_CLASS] != ELFCLASS64)
            return;
        for (uint64_t at = 0; at < header.e_phnum; ++at)
            if (const auto segment =
                    read_record<Elf64_Phdr>(file, header.e_phoff + at * sizeof(Elf64_Phdr));
                segment.p_type == PT_INTERP)
                loader = read_part(file, segment.p_offset, segment.p_filesz);
        const auto section = [&](uint64_t at) {
            return read_record<Elf64_Shdr>(file, header.e_shoff + at * sizeof(Elf64_Shdr));
        };
        const auto contents = [&](const Elf64_Shdr &of) {
            return read_part(file, of.sh_offset, of.sh_size);
        };
        section_names = contents(section(header.e_shstrndx));
        for (uint64_t at = 0; at < header.e_shnum; ++at)
            if (section(at).sh_type == SHT_DYNSYM)
                dynamic_names = contents(section(section(at).sh_link));
    }

    Elf64_Ehdr header;
    std::string loader;
    /// Each name ends with a NUL. The dynamic ones are those of symbols and of libraries.
    std::string section_names;
    std::string dynamic_names;
};

bool has(const std::string &names, std::string_view part) {
    return names.find(part) != std::string::npos;
}

/// The loader ignores LD_PRELOAD for a program that gains rights as it starts.
bool gains_rights(const std::string &path) {
    struct stat status {};
    stat(path.c_str(), &status);
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

const char *obstacle_in(const std::string &path, const File &file) {
    const Elf program(file);
    const Elf own(File(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)));
    if (has(program.section_names, ".go.buildinfo") || has(program.section_names, ".gopclntab"))
        return "is a Go program, which calls the kernel without the C library";
    if (program.header.e_ident[EI_CLASS] != ELFCLASS64 ||
        program.header.e_machine != own.header.e_machine)
        return "is built for another processor";
    if (program.loader.empty())
        return "is statically linked, and so loads no library";
    if (has(program.loader, "musl") != has(own.loader, "musl"))
        return "is built for another C library";
    if (has(program.dynamic_names, "io_uring_") && !has(program.dynamic_names, "accept"))
        return "accepts connections through io_uring, without the C library";
    if (gains_rights(path))
        return "is set-user-ID, set-group-ID or has file capabilities, and so preloads no library";
    return nullptr;
}

/// `line` follows the `#!`. For `env`, the answer is the program that it starts.
std::string interpreter_in(std::string_view line) {
    line = ascii::trim(line.substr(0, line.find('\n')));
    std::string_view word = ascii::take_word(line);
    if (word.substr(word.rfind('/') + 1) == "env")
        do
            word = ascii::take_word(line);
        while (word.substr(0, 1) == "-" || word.find('=') != std::string_view::npos);
    return find_program(std::string(word));
}

} // namespace

std::string find_program(const std::string &name) {
    if (name.find('/') != std::string::npos)
        return name;
    const char *variable = std::getenv("PATH");
    for (std::string_view folders = variable ? variable : "/bin:/usr/bin"; !folders.empty();) {
        const std::string_view folder = ascii::take_until(folders, ':');
        std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
        if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                                  access(path.c_str(), X_OK) == 0)
            return path;
    }
    throw std::runtime_error(fmt::format("{:?} is not in PATH", name));
}

std::string obstacle_to_delegation(const std::string &path) {
    std::string current = path;
    for (int depth = 0; depth < max_interpreters; ++depth) {
        const File file(open(current.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        const std::string first = read_part(file, 0, max_first_line);
        if (first.substr(0, 2) == "#!") {
            current = interpreter_in(std::string_view(first).substr(2));
            continue;
        }
        const char *obstacle =
            first.substr(0, SELFMAG) == ELFMAG ? obstacle_in(current, file) : nullptr;
        return obstacle ? fmt::format("{} {}", current, obstacle) : "";
    }
    return {};
}

} // namespace weir::delegate

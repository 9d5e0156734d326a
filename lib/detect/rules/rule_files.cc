#include "detect/rules/rule_files.hh"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "base/file.hh"
#include "base/glob_match.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path &path, std::string_view reason) {
    throw UnreadableFile(fmt::format("{}: {}", printable(path.native()), printable(reason)));
}

bool is_wanted(const fs::path &path) {
    return is_rule_file(path) || path.filename() == "classification.config";
}

bool is_configuration(const fs::path &path) {
    return lower_case(path.extension().native()) == ".conf" ||
           path.filename() == "threshold.config";
}

/// Such as `.git`, an editor's lock file, or the `._a.rules` that macOS adds to archives.
bool is_hidden(const fs::path &name) {
    return name != "." && name != ".." && name.native().substr(0, 1) == ".";
}

/// Definitions come before the rules that use them, and `9.rules` before `10.rules`.
void sort_for_reading(Paths &paths) {
    std::sort(paths.begin(), paths.end(), [](const fs::path &a, const fs::path &b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    std::stable_partition(paths.begin(), paths.end(),
                          [](const fs::path &path) { return !is_rule_file(path); });
}

void finish(Selection &selection, const fs::path &container) {
    if (std::none_of(selection.wanted.begin(), selection.wanted.end(), is_rule_file))
        refuse(container, "it holds no file named *.rules");
    sort_for_reading(selection.wanted);
    sort_for_reading(selection.left_out);
}

bool is_glob(const fs::path &name) {
    return name.native().find_first_of("*?[{") != std::string::npos;
}

Paths paths_named(const fs::path &name) {
    if (std::error_code missing; fs::exists(name, missing))
        return {name};
    if (!is_glob(name))
        return {};
    const std::vector<std::string> paths = glob_matches(name);
    return {paths.begin(), paths.end()};
}

/// Whether `list_folder` would give a file that was made at this canonical path.
bool would_list(const fs::path &folder, const fs::path &path) {
    std::error_code missing;
    if (!is_wanted(path))
        return false;
    for (fs::path part = path; part.has_relative_path() && !is_hidden(part.filename());
         part = part.parent_path())
        if (fs::equivalent(part.parent_path(), folder, missing))
            return true;
    return false;
}

/// libarchive reads a file that is no archive as one with a single entry.
class Archive {
  public:
    explicit Archive(const fs::path &path)
        : _path(path), _file(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        if (!_file)
            refuse(path, std::strerror(errno));
        if (!_reader)
            throw std::bad_alloc();
        for (const auto support :
             {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
              archive_read_support_filter_xz, archive_read_support_filter_zstd,
              archive_read_support_format_tar, archive_read_support_format_zip,
              archive_read_support_format_raw, archive_read_support_format_empty})
            support(_reader.get());
        check(archive_read_open_fd(_reader.get(), _file.get(), block_size));
    }

    /// Null at the end.
    archive_entry *next() {
        archive_entry *entry = nullptr;
        return check(archive_read_next_header(_reader.get(), &entry)) == ARCHIVE_EOF ? nullptr
                                                                                     : entry;
    }

    /// Valid only after the first call of `next`.
    bool is_single_file() const {
        const int format = archive_format(_reader.get());
        return format == ARCHIVE_FORMAT_RAW || format == ARCHIVE_FORMAT_EMPTY;
    }

    /// Calls `take` with each block of the latest entry.
    template <typename Take>
    void read(Take &&take) {
        std::array<char, block_size> block;
        while (const la_ssize_t size =
                   check(archive_read_data(_reader.get(), block.data(), block.size()), ARCHIVE_OK))
            take(std::string_view(block.data(), size));
    }

    std::string read_text(const fs::path &name) {
        std::string text;
        read([&](std::string_view block) {
            if (text.append(block).size() > max_text_file_size)
                refuse(name, fmt::format("larger than {} MiB", max_text_file_size >> 20));
        });
        return text;
    }

  private:
    static constexpr size_t block_size = 1 << 16;

    /// A header's warning is about a name that the locale cannot spell, which does no harm.
    la_ssize_t check(la_ssize_t result, int worst_allowed = ARCHIVE_WARN) const {
        if (result >= worst_allowed)
            return result;
        const char *reason = archive_error_string(_reader.get());
        refuse(_path, fmt::format("cannot be unpacked: {}", reason ? reason : "it is damaged"));
    }

    fs::path _path;
    File _file;
    std::unique_ptr<archive, int (*)(archive *)> _reader{archive_read_new(), archive_read_free};
};

fs::path name_of(archive_entry *entry) {
    const char *name = archive_entry_pathname(entry);
    name = name ? name : archive_entry_pathname_utf8(entry);
    return fs::path(name ? name : "").relative_path().lexically_normal();
}

Unpacked unpack_members(Archive &archive, archive_entry *entry, const fs::path &file) {
    Unpacked result;
    uint64_t all_bytes = 0;
    uint64_t text_bytes = 0;
    const auto limit_size = [&](uint64_t coming) {
        if (coming > max_unpacked_size || all_bytes + coming > max_unpacked_size)
            refuse(file, fmt::format("it unpacks to more than {} GiB", max_unpacked_size >> 30));
    };
    for (size_t count = 1; entry; entry = archive.next(), ++count) {
        if (count > max_entries)
            refuse(file, fmt::format("it has more than {} entries", max_entries));
        limit_size(archive_entry_size(entry));
        const fs::path member = name_of(entry);
        const fs::path path = (file / member).lexically_normal();
        const bool is_visible = std::none_of(member.begin(), member.end(), is_hidden);
        const bool is_text = is_visible && (is_wanted(member) || is_configuration(member));
        const bool is_file =
            archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry);
        if (is_text && archive_entry_filetype(entry) != AE_IFDIR) {
            Selection &selection = result.selection;
            (is_file && is_wanted(member) ? selection.wanted : selection.left_out).push_back(path);
        }
        if (is_text && is_file) {
            text_bytes += (result.texts[path] = archive.read_text(path)).size();
            if (text_bytes > max_unpacked_text)
                refuse(file,
                       fmt::format("it has more than {} MiB of rules", max_unpacked_text >> 20));
        } else {
            // The bytes are counted as they come, since a zip file need not state a true size.
            archive.read([&](std::string_view block) {
                limit_size(block.size());
                all_bytes += block.size();
            });
        }
    }
    finish(result.selection, file);
    return result;
}

} // namespace

bool is_rule_file(const fs::path &path) {
    return lower_case(path.extension().native()) == ".rules";
}

bool names_something(const fs::path &name) {
    return !paths_named(name).empty();
}

Paths expand_glob(const fs::path &name) {
    Paths paths = paths_named(name);
    if (paths.empty() && is_glob(name))
        refuse(name, "no file matches");
    sort_for_reading(paths);
    // If nothing matched, return the name itself. Opening it will then report what is wrong.
    return paths.empty() ? Paths{name} : paths;
}

bool would_read(const fs::path &name, const fs::path &path) {
    std::error_code missing;
    const fs::path made = fs::weakly_canonical(fs::absolute(path, missing), missing);
    if (!fs::exists(name, missing) && is_glob(name) && glob_would_match(name, made))
        return true;
    const Paths named = paths_named(name);
    return std::any_of(named.begin(), named.end(), [&](const fs::path &one) {
        if (fs::is_directory(one, missing))
            return would_list(one, made);
        return is_rule_file(one) && made.filename() == "classification.config" &&
               fs::equivalent(fs::absolute(one, missing).parent_path(), made.parent_path(),
                              missing);
    });
}

Selection list_folder(const fs::path &folder) {
    Selection selection;
    size_t count = 0;
    try {
        for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
            if (++count > max_entries)
                refuse(folder, fmt::format("it has more than {} entries", max_entries));
            // A broken link stays in the list, to be reported as missing.
            std::error_code broken;
            if (is_hidden(entry->path().filename()))
                entry.disable_recursion_pending();
            else if (is_wanted(*entry) && (entry->is_regular_file(broken) || broken))
                selection.wanted.push_back(*entry);
            else if (is_configuration(*entry))
                selection.left_out.push_back(*entry);
        }
    } catch (const fs::filesystem_error &error) {
        refuse(folder, error.code().message());
    }
    finish(selection, folder);
    return selection;
}

Unpacked unpack(const fs::path &file) {
    Archive archive(file);
    archive_entry *first = archive.next();
    if (!archive.is_single_file())
        return unpack_members(archive, first, file);
    Unpacked result;
    result.texts[file] = first ? archive.read_text(file) : "";
    result.selection.wanted = {file};
    return result;
}

} // namespace weir::detect::rules

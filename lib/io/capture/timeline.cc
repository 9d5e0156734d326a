#include "io/capture/timeline.hh"

#include <algorithm>
#include <stdexcept>

namespace weir::io::capture {

Timeline::Timeline(const std::vector<std::string> &names)
    : _names(names), _files(expand_names(names)) {
    if (_files.empty())
        throw std::runtime_error("no capture is named");
    _empty_files = check_and_sort(_files);
    _reader = std::make_unique<FileReader>(_files.front().path);
    if (!_reader->read_header())
        throw std::runtime_error(_reader->fault());
}

ReadResult Timeline::refill() {
    if (_ended)
        return ReadResult::ended;
    if (const ReadResult read_result = _reader->refill(); read_result != ReadResult::ended)
        return read_result;
    if (!_reader->fault().empty())
        _faults.push_back(_reader->fault());
    _ended = _current + 1 == _files.size();
    if (_ended)
        return ReadResult::ended;
    _skipped_before = skipped();
    _reader = std::make_unique<FileReader>(_files[++_current].path);
    return ReadResult::more;
}

bool Timeline::reads(const std::string &path) const {
    if (path == standard_input)
        return false;
    const std::optional<ListedFile> other = ListedFile::find(path);
    if (!other)
        return std::any_of(_names.begin(), _names.end(),
                           [&](const std::string &name) { return would_expand_to(name, path); });
    const auto is_other = [&](const ListedFile &file) { return file.same_as(*other); };
    return std::any_of(_files.begin(), _files.end(), is_other) ||
           std::any_of(_empty_files.begin(), _empty_files.end(), is_other);
}

Skipped Timeline::skipped() const {
    const Skipped &current = _reader->skipped();
    return {_skipped_before.blank + current.blank, _skipped_before.unknown + current.unknown};
}

std::optional<double> Timeline::progress() const {
    if (_ended)
        return 1;
    uint64_t done = _reader->input().position();
    uint64_t total = 0;
    for (size_t i = 0; i < _files.size(); ++i) {
        const std::optional<uint64_t> &size = _files[i].size;
        if (!size)
            return std::nullopt;
        total += *size;
        done += i < _current ? *size : 0;
    }
    // A file that is still being written outgrows its size.
    return done < total ? static_cast<double>(done) / static_cast<double>(total) : 1;
}

} // namespace weir::io::capture

#include "output/files/spool.hh"

#include <fcntl.h>

#include "base/ascii.hh"

namespace weir::output {

void Spool::run(const SpoolCommand &command, std::string_view bytes) {
    if (command.kind == SpoolCommand::discard)
        return erase(command.content);
    Content &content = _contents[command.content];
    if (command.kind == SpoolCommand::append)
        return append(content, bytes);
    try {
        if (content.has_failed)
            throw std::runtime_error("cannot write to " + _directory->path());
        _directory->store(command.digest, content.size + bytes.size(), [&](const File &file) {
            copy_out(content, file);
            write_at(file, content.size, bytes);
        });
    } catch (const std::runtime_error &) {
        _directory->withdraw(command.digest);
        erase(command.content);
        throw;
    }
    erase(command.content);
}

void Spool::append(Content &content, std::string_view bytes) {
    // The mark stays if anything below throws.
    if (std::exchange(content.has_failed, true))
        return;
    if (!_file)
        _file = _directory->make_temporary();
    while (!bytes.empty()) {
        const uint64_t used = content.size % extent_size;
        if (used == 0) {
            if (_free_extents.empty())
                _free_extents.push_back(std::exchange(_file_size, _file_size + extent_size));
            content.extents.push_back(_free_extents.back());
            _free_extents.pop_back();
        }
        const std::string_view piece = ascii::take(bytes, extent_size - used);
        write_at(_file, content.extents.back() + used, piece);
        content.size += piece.size();
    }
    content.has_failed = false;
}

/// It frees each extent once that is copied, so that a large content is never on the disk twice.
void Spool::copy_out(const Content &content, const File &file) {
    std::string buffer;
    uint64_t offset = 0;
    for (const uint64_t extent : content.extents) {
        buffer.resize(std::min(extent_size, content.size - offset));
        errno = EIO; // for a read that is short
        if (pread(_file.get(), buffer.data(), buffer.size(), static_cast<off_t>(extent)) !=
            static_cast<ssize_t>(buffer.size()))
            throw file_error("read a temporary file in", _directory->path());
        free_blocks(extent);
        write_at(file, offset, buffer);
        offset += buffer.size();
    }
}

void Spool::write_at(const File &file, uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written =
            pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0 && errno != EINTR)
            throw file_error("write to", _directory->path());
        offset += ascii::take(bytes, std::max<ssize_t>(written, 0)).size();
    }
}

// Where a file system cannot do this, the blocks stay until the extent is used again.
void Spool::free_blocks(uint64_t extent) {
    fallocate(_file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(extent),
              extent_size);
}

void Spool::erase(uint64_t number) {
    const auto content = _contents.extract(number);
    if (!content)
        return;
    for (const uint64_t extent : content.mapped().extents) {
        free_blocks(extent);
        _free_extents.push_back(extent);
    }
}

} // namespace weir::output

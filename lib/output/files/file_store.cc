#include "output/files/file_store.hh"

namespace weir::output {

class FileStore::Writer final : public ContentWriter {
  public:
    explicit Writer(FileStore &store)
        : _store(store), _directory(*store._directory), _spool(*store._spool),
          _number(++store._contents) {}
    Writer(const Writer &) = delete;
    Writer &operator=(const Writer &) = delete;
    ~Writer() override { free_all(); }

    void add(Bytes bytes) override {
        if (_result != StoreResult::stored)
            return;
        _size += bytes.size;
        if (const uint64_t space = ContentDirectory::space_for(_size); space > _reserved) {
            if (!_directory.reserve(space - _reserved))
                return refuse(StoreResult::disk_cap);
            _reserved = space;
        }
        _store._memory -= _buffer.capacity();
        _buffer.insert(_buffer.end(), bytes.begin(), bytes.end());
        _store._memory += _buffer.capacity();
        if (_buffer.size() >= buffer_size || _store._memory > _store._memory_limit)
            spill();
    }

    StoreResult commit(const Sha256 &digest) override {
        if (_result == StoreResult::stored)
            _result = _spool.room_for(_buffer.size());
        if (_result == StoreResult::stored)
            _result = _directory.admit(digest, _reserved);
        if (_result == StoreResult::stored) {
            _reserved = 0;
            _is_in_spool = false;
            // A content that is listed is sent too, in case its file has been removed since.
            return _spool.send({SpoolCommand::commit, _number, digest}, buffered())
                       ? StoreResult::stored
                       : StoreResult::write_failed;
        }
        if (_result != StoreResult::write_failed && _directory.has(digest))
            return StoreResult::stored;
        _directory.note_refusal(_result);
        return _result;
    }

  private:
    std::string_view buffered() const { return Bytes{_buffer.data(), _buffer.size()}.text(); }

    void spill() {
        if (const StoreResult room = _spool.room_for(_buffer.size()); room != StoreResult::stored)
            return refuse(room);
        _is_in_spool = true;
        if (!_spool.send({SpoolCommand::append, _number, {}}, buffered()))
            return refuse(StoreResult::write_failed);
        free_buffer();
    }

    void refuse(StoreResult reason) {
        _result = reason;
        free_all();
    }

    void free_buffer() { _store._memory -= std::exchange(_buffer, {}).capacity(); }

    void free_all() {
        free_buffer();
        if (std::exchange(_is_in_spool, false))
            _spool.send({SpoolCommand::discard, _number, {}}, {});
        _directory.release(std::exchange(_reserved, 0));
    }

    FileStore &_store;
    ContentDirectory &_directory;
    SpoolAccess &_spool;
    const uint64_t _number;
    std::vector<uint8_t> _buffer; ///< the bytes that are not in the spool yet
    uint64_t _size = 0;
    uint64_t _reserved = 0;
    StoreResult _result = StoreResult::stored; ///< unless something has refused its bytes
    bool _is_in_spool = false;
};

std::unique_ptr<ContentWriter> FileStore::open() {
    return std::make_unique<Writer>(*this);
}

} // namespace weir::output

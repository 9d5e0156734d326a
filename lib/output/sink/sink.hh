// Where records go. A log formats records, and a sink writes them on a thread of its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::output {

struct Record {
    std::string_view type; ///< such as `flow`; it must last as long as the process
    uint64_t key = 0;      ///< records with one key belong together; for logs, the `flow_id`
    std::string_view bytes;
    uint32_t count = 1; ///< how many records of its format it holds, as an IPFIX message has many
};

/// Copies of records, with their bytes end to end.
class RecordBatch {
  public:
    void add(const Record &record) {
        _bytes += record.bytes;
        _entries.push_back({record.type, record.key, _bytes.size(), record.count});
    }
    void add_all(const RecordBatch &other) {
        for (size_t index = 0; index < other.size(); ++index)
            add(other[index]);
    }
    void clear() {
        _bytes.clear();
        _entries.clear();
    }

    size_t size() const { return _entries.size(); }
    bool empty() const { return _entries.empty(); }
    Record operator[](size_t index) const {
        const Entry &entry = _entries[index];
        return {entry.type, entry.key, bytes(index, index + 1), entry.count};
    }
    /// The bytes of the records from `first` up to, but not including, `last`.
    std::string_view bytes(size_t first, size_t last) const {
        return std::string_view(_bytes).substr(start_of(first), start_of(last) - start_of(first));
    }
    size_t memory() const { return _bytes.size() + _entries.size() * sizeof(Entry); }
    /// What it takes on the heap, with the room that it has not used.
    size_t capacity() const { return _bytes.capacity() + _entries.capacity() * sizeof(Entry); }

  private:
    struct Entry {
        std::string_view type;
        uint64_t key;
        size_t end;
        uint32_t count;
    };
    size_t start_of(size_t index) const { return index == 0 ? 0 : _entries[index - 1].end; }

    std::string _bytes;
    std::vector<Entry> _entries;
};

/// Some consecutive records of a batch.
class Records {
  public:
    explicit Records(const RecordBatch &batch) : Records(batch, 0, batch.size()) {}

    size_t size() const { return _last - _first; }
    bool empty() const { return _first == _last; }
    Record operator[](size_t index) const { return (*_batch)[_first + index]; }
    std::string_view bytes() const { return _batch->bytes(_first, _last); }
    Records first(size_t count) const { return {*_batch, _first, _first + count}; }
    Records after(size_t count) const { return {*_batch, _first + count, _last}; }
    /// As many of the first records as fit into `size` bytes.
    Records within(size_t size) const {
        size_t count = 0;
        while (count < this->size() && first(count + 1).bytes().size() <= size)
            ++count;
        return first(count);
    }

  private:
    Records(const RecordBatch &batch, size_t first, size_t last)
        : _batch(&batch), _first(first), _last(last) {}

    const RecordBatch *_batch;
    size_t _first;
    size_t _last;
};

/// A `SinkQueue` makes one call at a time. A call throws `std::runtime_error` if the output has
/// failed for good. No call waits for a reader for longer than a fraction of a second; instead it
/// says that it got nowhere, and is made again.
class Sink {
  public:
    virtual ~Sink() = default;

    /// The run has started. Until this call, a sink creates and changes nothing.
    virtual void start() {}
    /// Returns whether there is somewhere to write to. It is called before each `write`, and once
    /// at the start, so that a reader sees the end of an output without records too.
    virtual bool connect() { return true; }
    /// Returns how many of the records it has written. The next call starts with the others.
    virtual size_t write(Records records) = 0;
    /// How many records the last `write` counted as written, although it had to discard them.
    virtual uint64_t take_refused() { return 0; }
    /// Sets the bytes that go before the next record, and that each later file or reader gets first.
    virtual void set_header(std::string_view /*bytes*/) {}
    /// Goes on in the file that now has its name. If it throws, the old one stays in use.
    virtual void reopen() {}
    /// Whether another program takes the records, and so may never take the last of them.
    virtual bool has_reader() const { return false; }
};

} // namespace weir::output

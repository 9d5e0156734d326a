#include "proto/files/extractor.hh"

namespace weir::proto {
namespace {

Event file_stream_event(Event event, EventKind kind, StreamId id, const FileRecord &record,
                        const Chunk &chunk = {}) {
    event.kind = kind;
    event.stream = id;
    event.direction = record.orientation;
    event.chunk = chunk;
    event.detail = nullptr;
    return event;
}

} // namespace

std::vector<const Protocol *> FileExtractor::protocols() {
    std::vector<const Protocol *> carriers;
    for (const Protocol *protocol : proto::protocols())
        if (protocol->carries_files)
            carriers.push_back(protocol);
    return carriers;
}

FileExtractor::FileExtractor(std::unique_ptr<ContentStore> store, uint64_t range_memory,
                             Time range_timeout, FileCounters &counters)
    : LayerClient(protocols(), counters.parsers), _store(std::move(store)), _counts(counters),
      _ranges(_store.get(), range_memory, range_timeout, counters) {
    Digest::check_algorithms();
    listen_to_files(*this);
}

void FileExtractor::on_open(StreamId id, const FileInfo &info, FileContext &context) {
    _ranges.expire(context.event().time);
    OpenFile &file = _files[{context.event().slot, id}];
    FileRecord &record = file.record;
    record.source = this;
    record.tx_id = info.tx_id;
    record.orientation = info.direction;
    record.name = info.name.substr(0, longest_text);
    record.content_type = info.content_type.substr(0, longest_text);
    record.range = info.range;
    if (info.range)
        record.total_size = info.total_size;
    if (!info.range || (info.range->start == 0 && info.range->size() == info.total_size))
        file.content = std::make_unique<FileContent>(_store.get());
    file.target = RangeTarget::of(info, *context.event().flow);
}

void FileExtractor::on_data(StreamId id, const Chunk &chunk, FileContext &context) {
    const auto place = _files.find({context.event().slot, id});
    if (place == _files.end())
        return;
    auto &[record, content, target] = place->second;
    // The offsets also show the bytes that went by while this filter was not subscribed.
    const uint64_t gap = chunk.offset - std::min(chunk.offset, record.size);
    record.has_gaps |= gap != 0;
    record.size = chunk.offset + chunk.bytes.size;
    raise_piece(id, record, {chunk.bytes, chunk.offset, gap}, context);
    if (record.has_gaps)
        return;
    if (content)
        content->add(chunk.bytes);
    else if (target && chunk.offset < record.range->size())
        _ranges.add(*target, record.range->start + chunk.offset,
                    chunk.bytes.first(record.range->size() - chunk.offset), context.event().time);
}

// The copy of the record has no schema, so that no log takes a piece for a file.
void FileExtractor::raise_piece(StreamId id, const FileRecord &record, Chunk chunk,
                                FileContext &context) {
    Control &control = context.control();
    if (!is_inspecting(control))
        return;
    const std::optional<Bytes> bytes = context.lasting_copy(chunk.bytes);
    if (!bytes)
        return;
    chunk.bytes = *bytes;
    Event raised = file_stream_event(context.event(), EventKind::data, id, record, chunk);
    raised.detail = &control.arena().make<FileRecord>(record);
    control.raise_stream(file_event::data, raised);
    control.raise_on(file_event::data, raised);
}

void FileExtractor::on_close(StreamId id, const FileEnd &end, FileContext &context) {
    if (const auto place = _files.find({context.event().slot, id}); place != _files.end())
        close(place, end, context.event(), context.control());
}

void FileExtractor::on_discard(StreamId id, FileContext &context) {
    if (const auto file = _files.extract({context.event().slot, id}))
        context.control().raise_stream(
            file_event::data,
            file_stream_event(context.event(), EventKind::end, id, file.mapped().record));
}

bool FileExtractor::is_inspecting(const Control &control) const {
    return control.stream_wanted(file_event::data) || control.wanted(file_event::data);
}

void FileExtractor::close(OpenFiles::iterator place, const FileEnd &end, const Event &event,
                          Control &control) {
    const auto file = _files.extract(place);
    const StreamId id = file.key().second;
    auto &[open_record, content, target] = file.mapped();
    FileRecord &record = control.arena().make<FileRecord>(std::move(open_record));
    record.carrier = end.carrier;
    record.size += end.gap;
    record.has_gaps |= end.gap != 0 || end.has_loss;
    if (end.is_complete)
        control.raise_stream(
            file_event::data,
            file_stream_event(event, EventKind::close, id, record, {{}, record.size, end.gap}));
    control.raise_stream(file_event::data, file_stream_event(event, EventKind::end, id, record));

    const bool is_whole = content && end.is_complete && !record.has_gaps &&
                          (!record.range || record.size == record.range->size());
    if (content)
        record.media_type = content->media_type();
    if (is_whole)
        content->finish(record);
    raise_record(record, event, control);
    if (is_whole || !target)
        return;
    if (content && content->size() != 0 && content->size() < target->size)
        _ranges.add_start(*target, std::move(content), event.time);
    raise_if_joined(*target, record, event, control);
}

void FileExtractor::raise_if_joined(const RangeTarget &target, const FileRecord &last_part,
                                    const Event &event, Control &control) {
    const std::unique_ptr<FileContent> content = _ranges.take_whole(target);
    if (!content)
        return;
    FileRecord &record = control.arena().make<FileRecord>(last_part);
    record.range.reset();
    record.total_size.reset();
    record.has_gaps = false;
    record.is_joined = true;
    record.size = content->size();
    record.media_type = content->media_type();
    content->finish(record);
    raise_record(record, event, control);
}

void FileExtractor::raise_record(FileRecord &record, const Event &event, Control &control) {
    record.schema = &file_schema();
    record.is_final = true;
    ++_counts.records;
    _counts.truncated += !record.hashes;
    _counts.joined += record.is_joined;
    _counts.not_stored += record.store_result && record.store_result != StoreResult::stored;
    Event raised = event;
    raised.direction = record.orientation;
    raised.detail = &record;
    control.raise_on(file_event::file, raised);
}

void FileExtractor::handle(const Event &event, Control &control) {
    if (event.kind != EventKind::end)
        return;
    for (auto file = first_file_of(event.slot);
         file != _files.end() && file->first.first == event.slot;)
        close(file++, {}, event, control);
    _ranges.expire(event.time);
}

void FileExtractor::forget(uint32_t slot) {
    _counts.abandoned += std::distance(first_file_of(slot), first_file_of(slot + 1));
    restart(slot);
}

void FileExtractor::restart(uint32_t slot) {
    _files.erase(first_file_of(slot), first_file_of(slot + 1));
}

void FileExtractor::flush() {
    if (_store)
        _store->flush();
}

void FileExtractor::describe_event(const Event &event, Fields &fields) const {
    if (const auto *record = event.detail_as<FileRecord>(); record && record->source == this)
        file_schema().describe(*record, fields);
}

} // namespace weir::proto

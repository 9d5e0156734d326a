#include "proto/files/extractor.hh"

#include "base/ascii.hh"
#include "proto/files/media_type.hh"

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

FileExtractor::FileExtractor(std::unique_ptr<ContentStore> store, FileSettings settings,
                             uint32_t flow_capacity, FileCounters &counters)
    : LayerClient(protocols(), counters.parsers), _store(std::move(store)),
      _settings(std::move(settings)), _counts(counters),
      _ranges(_store.get(), *_settings.range_budget, _settings.range_timeout, counters),
      _files(flow_capacity) {
    listen_to_files(*this);
}

void FileExtractor::on_open(StreamId id, const FileInfo &info, FileContext &context) {
    _ranges.expire(context.event().time);
    if (info.is_refused)
        return withdraw(info, context.event());
    if (info.kind == FileInfo::Kind::post_data && !_settings.takes_post_data)
        return;
    OpenFile &file = _files[context.event().slot][id];
    file.needs_binary =
        info.kind == FileInfo::Kind::post_data_if_text && !_settings.takes_post_data;
    if (!info.range || info.range->start == 0)
        file.opening.emplace();
    FileRecord &record = file.record;
    record.schema = &file_schema();
    record.source = this;
    record.is_logged = false;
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
    if (file.content && file.target)
        file.tail = std::make_unique<DownloadTail>(*_settings.range_budget);
}

// The refusal may come while the range is still being sent.
void FileExtractor::withdraw(const FileInfo &info, const Event &event) {
    const std::optional<RangeTarget> target = RangeTarget::of(info, *event.flow);
    if (!target)
        return;
    _ranges.drop(*target);
    for (auto &[id, file] : _files[event.slot])
        if (file.target && file.target->key == target->key)
            file.target.reset();
}

void FileExtractor::on_data(StreamId id, const Chunk &chunk, FileContext &context) {
    const Event &event = context.event();
    OpenFiles &files = _files[event.slot];
    const auto place = files.find(id);
    if (place == files.end())
        return;
    OpenFile &file = place->second;
    FileRecord &record = file.record;
    // The offsets also show the bytes that went by while this filter was not subscribed.
    Chunk rest{chunk.bytes, chunk.offset, chunk.gap_after(record.size)};
    record.size = chunk.offset + chunk.bytes.size;
    if (file.opening) {
        const Bytes first =
            rest.bytes.first(rest.gap != 0 ? 0 : type_sample_size - file.opening->size());
        *file.opening += first.text();
        rest.bytes = rest.bytes.after(first.size);
        rest.offset += first.size;
        if (rest.gap == 0 && file.opening->size() < type_sample_size) {
            // Inline, subscribers must see the bytes before their packet is forwarded.
            if (_settings.is_inline && !is_partial_signature(*file.opening))
                pass_opening(id, file, event, context.control());
            return;
        }
        if (!release_opening(id, file, event, context.control())) {
            files.erase(place);
            return;
        }
    }
    if (rest.bytes.empty())
        return;
    record.has_gaps |= rest.gap != 0;
    add_bytes(file, rest, event.time);
    if (!is_inspecting(context.control()))
        return;
    if (const std::optional<Bytes> bytes = context.lasting_copy(rest.bytes))
        raise_piece(id, record, {*bytes, rest.offset, rest.gap}, event, context.control());
}

/// Passes on the bytes that are held back, with the type that they show. It does not, and returns
/// false, if they show post data.
bool FileExtractor::pass_opening(StreamId id, OpenFile &file, const Event &event,
                                 Control &control) {
    if (!file.opening || file.opening->size() == file.passed)
        return true;
    const std::string_view opening = *file.opening;
    file.record.media_type = sniff_media_type(opening);
    if (file.needs_binary && file.passed == 0 &&
        ascii::starts_with(file.record.media_type, "text/"))
        return false;
    const uint64_t offset = std::exchange(file.passed, opening.size());
    const Bytes bytes = ascii::bytes_of(opening.substr(offset));
    add_bytes(file, {bytes, offset, 0}, event.time);
    if (is_inspecting(control))
        raise_piece(id, file.record, {control.arena().copy(bytes), offset, 0}, event, control);
    return true;
}

/// Ends the holding back. False if it is no file after all.
bool FileExtractor::release_opening(StreamId id, OpenFile &file, const Event &event,
                                    Control &control) {
    const bool is_file = pass_opening(id, file, event, control);
    file.opening.reset();
    return is_file;
}

void FileExtractor::add_bytes(OpenFile &file, const Chunk &chunk, Time now) {
    const std::optional<FileRange> &range = file.record.range;
    if (file.record.has_gaps)
        return;
    if (file.content)
        file.content->add(chunk.bytes);
    if (!file.target)
        return;
    if (file.content) {
        file.tail->add(chunk.bytes.text());
        _ranges.compare(*file.target, chunk.offset, chunk.bytes.text());
    } else if (range && chunk.offset + chunk.bytes.size <= range->size()) {
        _ranges.add(*file.target, range->start + chunk.offset, chunk.bytes, now);
    } else { // it is longer than its range, so its bytes are not what it claims
        _ranges.drop(*file.target);
        file.target.reset();
    }
}

/// The chunk's bytes must last until the event's subscribers have run.
void FileExtractor::raise_piece(StreamId id, const FileRecord &record, const Chunk &chunk,
                                const Event &event, Control &control) {
    Event raised = file_stream_event(event, EventKind::data, id, record, chunk);
    raised.detail = &control.arena().make<FileRecord>(record);
    control.raise_stream(file_event::data, raised);
    control.raise_on(file_event::data, raised);
}

void FileExtractor::on_close(StreamId id, const FileEnd &end, FileContext &context) {
    if (const auto file = _files[context.event().slot].extract(id))
        close(id, file.mapped(), end, context.event(), context.control());
}

void FileExtractor::on_discard(StreamId id, FileContext &context) {
    if (const auto file = _files[context.event().slot].extract(id))
        context.control().raise_stream(
            file_event::data,
            file_stream_event(context.event(), EventKind::end, id, file.mapped().record));
}

bool FileExtractor::is_inspecting(const Control &control) const {
    return control.stream_wanted(file_event::data) || control.wanted(file_event::data);
}

void FileExtractor::close(StreamId id, OpenFile &open, const FileEnd &end, const Event &event,
                          Control &control) {
    if (!release_opening(id, open, event, control))
        return;
    std::unique_ptr<FileContent> &content = open.content;
    const std::optional<RangeTarget> &target = open.target;
    FileRecord &record = control.arena().make<FileRecord>(std::move(open.record));
    record.carrier = end.carrier;
    if (!end.name.empty())
        record.name = end.name.substr(0, longest_text);
    record.size += end.gap;
    record.has_gaps |= end.gap != 0 || end.has_loss;
    if (end.is_complete) {
        Event closing =
            file_stream_event(event, EventKind::close, id, record, {{}, record.size, end.gap});
        closing.detail = &record;
        control.raise_stream(file_event::data, closing);
    }
    control.raise_stream(file_event::data, file_stream_event(event, EventKind::end, id, record));

    const bool is_whole = content && end.is_complete && !record.has_gaps &&
                          (!record.range || record.size == record.range->size());
    if (is_whole)
        content->finish(record);
    raise_record(record, event, control);
    if (!target)
        return;
    if (is_whole)
        return _ranges.drop(*target);
    if (content && content->size() != 0 && content->size() < target->size)
        _ranges.add_start(*target, std::move(content), open.tail->bytes(), event.time);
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
    record.is_final = record.is_logged = true;
    ++_counts.records;
    _counts.truncated += !record.hashes;
    _counts.joined += record.is_joined;
    _counts.stored += record.store_result == StoreResult::stored;
    _counts.not_stored += record.store_result && record.store_result != StoreResult::stored;
    Event raised = event;
    raised.direction = record.orientation;
    raised.detail = &record;
    control.raise_on(file_event::file, raised);
}

void FileExtractor::handle(const Event &event, Control &control) {
    if (event.kind != EventKind::end)
        return;
    if (OpenFiles *files = _files.find(event.slot))
        for (auto &[id, file] : std::exchange(*files, {}))
            close(id, file, {}, event, control);
    _ranges.expire(event.time);
}

void FileExtractor::forget(uint32_t slot) {
    if (const OpenFiles *files = _files.find(slot))
        _counts.abandoned += files->size();
    restart(slot);
}

void FileExtractor::restart(uint32_t slot) {
    _files.erase(slot);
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

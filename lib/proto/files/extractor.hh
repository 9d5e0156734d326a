// The filter behind ExtractFiles.
#pragma once

#include "proto/files/range_assembler.hh"
#include "proto/layer_client.hh"
#include "weir/monitor.hh"

namespace weir::proto {

struct FileCounters : RangeCounters {
    uint64_t records = 0;
    uint64_t truncated = 0;
    uint64_t joined = 0;
    uint64_t stored = 0;
    uint64_t not_stored = 0; ///< whole files that the store has refused
    uint64_t abandoned = 0;  ///< files that were open when the filter was unsubscribed
    ParserCounters parsers;
};

struct FileSettings {
    std::shared_ptr<RangeBudget> range_budget;
    Time range_timeout = 600 * second;
    bool takes_post_data = false; ///< see `FileInfo::Kind`
    bool is_inline = false;
};

/// Gets the files of every protocol, and raises the events of `file_schema`. It must also get each
/// flow's `end`, at which it closes what a parser has left open.
class FileExtractor final : public LayerClient, private FileListener {
  public:
    static constexpr size_t longest_text = 1024; ///< of a name or a declared type

    /// The protocols that carry files.
    static std::vector<const Protocol *> protocols();

    /// `store` may be null.
    FileExtractor(std::unique_ptr<ContentStore> store, FileSettings settings,
                  uint32_t flow_capacity, FileCounters &counters);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void restart(uint32_t slot) override;
    void flush() override;
    void describe_event(const Event &event, Fields &fields) const override;

  private:
    struct OpenFile {
        FileRecord record;
        /// Its bytes up to the first gap. It is null for a range that is not the whole file.
        std::unique_ptr<FileContent> content;
        std::optional<RangeTarget> target;
        std::unique_ptr<DownloadTail> tail; ///< if it has both a content and a target
        /// Its first bytes, which are held back until they show its type.
        std::optional<std::string> opening;
        size_t passed = 0; ///< how many of them have been passed on early, which happens inline
        bool needs_binary = false; ///< it is no file if it turns out to be text
    };
    /// Those of one flow.
    using OpenFiles = std::map<StreamId, OpenFile>;

    void on_open(StreamId id, const FileInfo &info, FileContext &context) override;
    void on_data(StreamId id, const Chunk &chunk, FileContext &context) override;
    void on_close(StreamId id, const FileEnd &end, FileContext &context) override;
    void on_discard(StreamId id, FileContext &context) override;
    bool is_inspecting(const Control &control) const override;

    void withdraw(const FileInfo &info, const Event &event);
    bool pass_opening(StreamId id, OpenFile &file, const Event &event, Control &control);
    bool release_opening(StreamId id, OpenFile &file, const Event &event, Control &control);
    void add_bytes(OpenFile &file, const Chunk &chunk, Time now);
    void raise_piece(StreamId id, const FileRecord &record, const Chunk &chunk, const Event &event,
                     Control &control);
    void close(StreamId id, OpenFile &open, const FileEnd &end, const Event &event,
               Control &control);
    void raise_if_joined(const RangeTarget &target, const FileRecord &last_part, const Event &event,
                         Control &control);
    void raise_record(FileRecord &record, const Event &event, Control &control);

    std::unique_ptr<ContentStore> _store; ///< declared first, since it must outlive the contents
    const FileSettings _settings;
    FileCounters &_counts;
    RangeAssembler _ranges;
    Contexts<OpenFiles> _files;
};

} // namespace weir::proto

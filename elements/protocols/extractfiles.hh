#ifndef WEIR_EXTRACTFILES_HH
#define WEIR_EXTRACTFILES_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "output/files/spool_access.hh"
#include "proto/files/extractor.hh"
CLICK_DECLS

/*
=c

ExtractFiles(EVENT [, DIRECTORY, I<keywords> DISK, CAPACITY, POST_DATA, RANGE_MEMORY, RANGE_TIMEOUT, QUIET])

=s flow

hashes and stores the files that protocols carry

=d

A filter that finds the files in every protocol that carries any. In HTTP those are downloads,
uploads, the files of forms, and ranges, which it joins. It shares its parsers with the other
elements that name the same EVENT. docs/files.md describes the records and the limits.

EVENT is a dispatcher's C<data> event, a nested stream such as C<http.tunnel>, or an EventFilter under
either.

It raises C<file> when a file is over, which ProtocolLog writes as a C<fileinfo> record. An
expression can read that record's fields, as in C<files.sha256>. The content of each file is a nested
stream, C<data>. A file that has a gap or was cut short gets no hashes and is not stored.

Each content is stored once in DIRECTORY, with its SHA-256 as its name. The directory is created if it
is missing, and only their owner may read the files. No other output may lie in it. Without DIRECTORY,
files are only hashed.

On a live link another thread writes the files, so that a slow disk never stops packets. On a capture
file, a failed write stops the driver. After any failed write the process exits with status 1.

Keyword arguments are:

=over 8

=item DISK

Size. The cap on the files in DIRECTORY, together with those that are still arriving. A file that
does not fit is logged but not stored. It must not be 0. Default is 10GB.

=item CAPACITY

Integer. The cap on the number of files in DIRECTORY. Default is 500,000.

=item POST_DATA

Boolean. Whether the fields of forms, and the JSON, XML and text that clients post without a file name,
count as files. They often hold passwords. Default is false.

=item RANGE_MEMORY

Size. The cap on what is kept to join ranges, for all threads together. The thread that passes it
drops the file that has waited longest. Default is 25% of the chain's memory cap.

=item RANGE_TIMEOUT

Time. How long an unfinished file waits for its next range, or 0 for no limit. Default is 10 minutes.

=item QUIET

Boolean. Whether to leave out the line that counts the files at the end of a run. Default is false.

=back

=h count read-only

The number of C<file> events so far.

=h truncated read-only

How many of those were not for a whole file.

=h joined read-only

The number of files that were joined from ranges.

=h dropped read-only

How often the ranges of an unfinished file were dropped at a limit.

=h conflicts read-only

How often a range differed from the earlier bytes that it overlapped.

=h abandoned read-only

The number of files without a record, because this filter was unsubscribed from their flow.

=h not_stored read-only

The number of whole files whose record has a C<store_error>.

=h lost read-only

On a live link, the number of files that were logged as stored and then could not be written.

=h disk_used read-only

The number of bytes that count towards DISK.

=h directory read-only

DIRECTORY, which is empty if files are only hashed.

=h reference read-only

Its events and fields, as tables in Markdown.

=e

  files :: ExtractFiles(all.data, files, DISK 50GB);
  ProtocolLog(files, eve.json);

=a

ParseHTTP, ProtocolLog, StreamDump, StreamMatch
*/
class ExtractFiles : public EventElement {
  public:
    const char *class_name() const override { return "ExtractFiles"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::NodeId join(weir::Plan &plan, weir::NodeId parent) override;
    void declare(weir::Subscription &subscription) const override;
    std::function<void()> reload() override;
    bool is_filter() const override { return true; }
    weir::EventSet also_needs() const override { return weir::EventKind::end; }
    std::vector<std::string> branches() const override { return weir::file_schema().event_names(); }
    std::vector<std::string> fields() const override { return weir::file_schema().field_names(); }
    const weir::Schema *schema() const override { return &weir::file_schema(); }
    bool has_stream(uint32_t branch) const override { return branch == weir::file_event::data; }
    std::optional<uint32_t> logged_branch() const override { return weir::file_event::file; }
    std::function<void()> inherit(EventElement &old) override;

  private:
    /// What one engine has on a live link.
    struct Queue {
        std::shared_ptr<weir::output::SinkQueue> commands;
        std::shared_ptr<const weir::output::QueuedSpool::Status> status;
    };

    std::unique_ptr<weir::ContentStore> make_store(const weir::Options &options);
    void print_summary() const;
    std::string directory() const { return _path.c_str(); }
    uint64_t lost_files() const;
    std::string lost() const { return std::to_string(lost_files()); }
    std::string disk_used() const { return std::to_string(_directory ? _directory->used() : 0); }
    std::string reference() const { return weir::file_schema().reference(); }

    String _path;
    weir::output::DirectoryLimits _limits;
    uint64_t _range_memory = 0;
    weir::FileSettings _settings;
    bool _quiet = false;
    std::shared_ptr<weir::output::ContentDirectory> _directory;
    std::vector<Queue> _queues;
    weir::host::PerEngine<weir::FileCounters> _counters;
};

CLICK_ENDDECLS
#endif

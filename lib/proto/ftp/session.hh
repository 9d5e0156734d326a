// Pairs the commands of one FTP control connection with their replies.
#pragma once

#include <list>

#include "proto/ftp/transfers.hh"
#include "proto/line_reader.hh"
#include "proto/numbered_replies.hh"

namespace weir::proto {

/// See `SessionParser` for its calls.
class FtpSession {
  public:
    /// Beyond this many commands without a final reply, the oldest is logged without one.
    static constexpr size_t most_pending = 1024;
    static constexpr size_t longest_replies = 64 << 10; ///< to one command

    void data(Direction direction, const Chunk &chunk, ParserContext &context);
    void close(Direction direction, const Chunk &end, ParserContext &context);
    void end(ParserContext &context);

    const FtpDetail *latest(Direction direction) const;
    bool is_confirmed() const { return _is_confirmed; }
    void resume(bool is_confirmed) { _is_confirmed = _has_missed = is_confirmed; }
    void list_open_files(std::vector<StreamId> &) const {}
    void clear() { *this = {}; }
    size_t footprint() const;

  private:
    struct Pending {
        FtpDetail detail;
        FtpIntent intent;
        bool has_begun = false; ///< it has a preliminary reply
    };
    using Queue = std::list<Pending>;

    void skip_gap(Direction direction);
    void read_command(const TextLine &line);
    void recognise(const FtpDetail &command);
    void read_reply_line(const TextLine &line);
    Queue::iterator command_for(const std::optional<ReplyLine> &reply);
    void end_reply(Queue::iterator command, const ReplyLine &reply);
    Queue::iterator add(Queue::iterator place);
    void retire(Queue::iterator command);
    void log(FtpDetail detail);
    void log_all();
    void begin_tls(Direction direction, uint64_t offset);
    void confirm();
    void stop();
    void note_stray_line(Direction direction);
    void report_limit();

    ParserContext *_context = nullptr; ///< of the present call
    std::array<LineReader, 2> _lines;
    FtpTransfers _transfers;
    Queue _pending;
    std::optional<Queue::iterator> _replied_to; ///< by the unfinished reply of several lines
    std::vector<FtpDetail> _early;  ///< those that were over before the protocol was confirmed
    std::optional<FtpDetail> _last; ///< the latest that was logged
    size_t _text_size = 0;          ///< of `_pending` and `_early`
    uint64_t _transactions = 0;
    unsigned _reply_code = 0; ///< of `_replied_to`
    StrayLines _stray_lines;
    bool _is_confirmed = false;
    bool _is_over = false;
    bool _is_tls_agreed = false;
    bool _has_missed = false; ///< the start of the connection
    bool _has_gap = false;
    bool _has_command = false;
    bool _has_reply = false;
    bool _has_pop3_command = false; ///< one that both protocols have
};

} // namespace weir::proto

// Follows the commands and replies of one SMTP connection.
#pragma once

#include "proto/line_reader.hh"
#include "proto/numbered_replies.hh"
#include "proto/smtp/dot_reader.hh"
#include "proto/smtp/mail_reader.hh"

namespace weir::proto {

/// It takes each command at its word, so that it reads a client that does not wait, or whose server
/// is not seen. Replies then correct it. See `SessionParser` for its calls.
class SmtpSession {
  public:
    /// Beyond this many commands without a reply, replies are no longer paired with commands.
    static constexpr size_t most_pending = 65536;

    void data(Direction direction, const Chunk &chunk, ParserContext &context);
    void close(Direction direction, const Chunk &end, ParserContext &context);
    void end(ParserContext &context);

    const SmtpDetail *latest(Direction) const { return &_transaction; }
    bool is_confirmed() const { return _is_confirmed; }
    void resume(bool is_confirmed) { _is_confirmed = _has_missed = is_confirmed; }
    void list_open_files(std::vector<StreamId> &files) const {
        if (_mail)
            _mail->list_open_files(files);
    }
    void clear() { *this = {}; }
    size_t footprint() const;

  private:
    /// What the client's next bytes are. After a gap, the next line may have to show that.
    enum class Mode : uint8_t { commands, data, chunk, commands_or_data, over };
    /// What a reply answers.
    enum class Awaited : uint8_t { other, data, chunk, starttls };

    // session.cc: the streams and the transaction
    void read_client(std::string_view input, uint64_t end_offset);
    void read_data(std::string_view &input);
    void read_chunk(std::string_view &input);
    void skip_client_gap(uint64_t size);
    void resume_at(const TextLine &line);
    void begin_transaction();
    void begin_mail();
    void end_mail(bool is_complete);
    void end_chunk();
    void end_transaction(bool has_whole_mail = false);
    void end_envelope();
    void raise(uint32_t event);
    void begin_tls(Direction direction, uint64_t offset);
    void confirm();
    void stop();
    void note_stray_line(Direction direction);
    void report_ambiguity();

    // commands.cc
    static bool is_command(std::string_view line);
    void read_command(const TextLine &line);
    Awaited obey(std::string_view verb, std::string_view argument, const TextLine &line);
    void greet(std::string_view name);
    void set_sender(std::string_view address);
    void add_recipient(std::string_view address);
    Awaited begin_chunk(std::string_view argument);
    void await(Awaited awaited);

    // replies.cc
    void read_reply_line(const TextLine &line, uint64_t end_offset);
    void read_reply(const ReplyLine &reply, uint64_t end_offset);
    void accept_data();
    void refuse_mail(Awaited awaited);
    bool awaits_tls() const;

    ParserContext *_context = nullptr; ///< of the present call
    std::array<LineReader, 2> _lines;
    SmtpDetail _transaction; ///< the open one, or else the latest
    std::unique_ptr<MailReader> _mail;
    DotReader _dots;
    std::vector<Awaited> _pending; ///< the commands that were sent since it was last empty
    size_t _answered = 0;          ///< so many of those have their reply
    uint64_t _chunk_left = 0;
    uint64_t _transactions = 0;
    StrayLines _stray_lines;
    Mode _mode = Mode::commands;
    bool _is_confirmed = false;
    bool _is_open = false;
    bool _has_envelope = false;
    bool _is_last_chunk = false;
    bool _has_missed = false; ///< the start of the connection
    bool _has_command = false;
    bool _has_reply = false;
    bool _is_greeted = false;
    bool _has_other_reply = false; ///< than a greeting
    bool _has_bad_reply = false;
    bool _has_too_many_recipients = false;
    bool _expects_secret = false;  ///< the next line answers a challenge of AUTH
    bool _is_end_doubtful = false; ///< the server may still be reading the last mail
    bool _is_data_unseen = false;  ///< the server has accepted a DATA that was not read
    bool _has_gap = false;
};

} // namespace weir::proto

// Reads one mail, for its record and for its attachments.
#pragma once

#include <deque>

#include "proto/mime/entity.hh"
#include "proto/smtp/fields.hh"
#include "proto/smtp/urls.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// An attachment is closed only at the end of its mail, so that its record describes the whole mail.
class MailReader final : private MimeEntity::Handler {
  public:
    /// Beyond this many, the earliest attachment is closed, and its record has only the sender.
    static constexpr size_t most_waiting_files = 32;
    static constexpr size_t most_urls = 512; ///< of each scheme

    /// It gives `transaction`, which must outlast it, an `email`, and keeps that up to date.
    explicit MailReader(SmtpDetail &transaction)
        : _transaction(transaction), _email(transaction.email.emplace()) {}

    void read(std::string_view bytes, ParserContext &context);
    void skip_gap(uint64_t size, ParserContext &context);
    /// Call it once. `is_complete` is false if the mail was cut short.
    void finish(bool is_complete, ParserContext &context);

    bool has_bytes() const { return _has_bytes; }
    void list_open_files(std::vector<StreamId> &files) const;
    size_t footprint() const;

  private:
    struct WaitingFile {
        StreamId file;
        FileEnd end;
    };

    void on_head(unsigned depth, const MimeHead &head, bool is_leaf) override;
    void on_body(unsigned depth, const Chunk &chunk) override;
    void on_end(unsigned depth, bool is_complete, bool has_loss) override;
    void on_limit() override;

    void open_attachment(unsigned depth, const std::string &name, std::string_view type);
    void close_earliest(SmtpDetail &carrier);
    void add_url(const std::optional<MailUrl> &url);
    void report_full_list();

    SmtpDetail &_transaction;
    EmailSummary &_email;
    ParserContext *_context = nullptr; ///< of the present call
    MimeEntity _mail;
    std::array<StreamId, MimeEntity::deepest + 1> _files{}; ///< by depth; `own_stream` is none
    std::deque<WaitingFile> _waiting;
    std::optional<unsigned> _text_depth; ///< of the part that is searched for URLs
    UrlFinder _urls;
    std::array<size_t, 2> _earlier_urls{}; ///< how many of each scheme the earlier parts had
    bool _has_bytes = false;
    bool _has_full_list = false;
};

} // namespace weir::proto

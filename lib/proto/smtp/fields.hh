// The events and fields of SMTP.
#pragma once

#include "weir/schema.hh"

namespace weir::proto {

namespace smtp_event {
enum : uint8_t { helo, mail_from, envelope, transaction };
} // namespace smtp_event

/// Texts that take at most `largest` bytes together.
class TextList {
  public:
    static constexpr size_t largest = 128 << 10;

    /// Adds it at this place, or else at the end. Returns false if there is no room.
    bool add(std::string_view text, size_t place = SIZE_MAX);
    const std::vector<std::string> &texts() const { return _texts; }
    size_t footprint() const { return _size; }

  private:
    std::vector<std::string> _texts;
    size_t _size = 0;
};

/// What a mail has shown so far.
struct EmailSummary {
    enum class Status : uint8_t { header_ready, header_started, body_started, parse_done };

    Status status = Status::header_ready;
    std::string from;
    std::string to;
    std::string cc;
    std::string subject;
    TextList attachments;
    TextList http_urls; ///< without their schemes
    TextList https_urls;
};

/// The commands up to the end of one mail, or up to a reset.
struct SmtpDetail final : Transaction {
    size_t footprint() const;

    std::optional<std::string> helo;
    std::optional<std::string> mail_from;
    TextList rcpt_to;
    std::optional<EmailSummary> email;
};

Schema smtp_schema();

} // namespace weir::proto

// The XML documents of S3 that the proxy reads or writes.
#pragma once

#include <pugixml.hpp>

#include <map>

#include "weir/http_head.hh"

namespace weir::proxy {

/// Return this step to answer with an error that S3's clients understand.
Step s3_error(Exchange &x, unsigned status, const char *code, const char *message);

/// The replies of several stores to ListBuckets, as one.
class BucketList {
  public:
    /// Returns the names of the store's buckets. Throws `std::invalid_argument` unless the text is a
    /// whole list.
    std::vector<std::string> add(std::string_view xml);
    /// The first document that was added, with all buckets in the order of their names.
    std::string text();

  private:
    std::vector<std::unique_ptr<pugi::xml_document>> _documents;
    std::map<std::string, pugi::xml_node> _buckets;
};

} // namespace weir::proxy

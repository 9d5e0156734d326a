#include "proto/transaction_listener.hh"

#include "proto/files/record.hh"

namespace weir::proto {

const Transaction &file_transaction(std::string_view name, const Transaction *carrier,
                                    Arena &arena) {
    auto &file = arena.make<FileRecord>();
    file.schema = &file_schema();
    file.name = name;
    file.carrier = carrier;
    file.tx_id = carrier ? carrier->tx_id : std::nullopt;
    return file;
}

} // namespace weir::proto

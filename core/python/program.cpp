#include "python/program.h"

namespace mw {
namespace {

Items fields_of(nb::handle value, std::size_t count) {
  Items fields(value, "a node");
  if (fields.size() != count) throw Misuse("a node has the wrong number of fields");
  return fields;
}

}  // namespace

ProgramReader::ProgramReader(nb::handle nodes) {
  struct Ends {
    std::size_t symbols, numbers, texts;
  };
  const Items items(nodes, "a program");
  std::vector<Ends> ends(items.size() + 1);
  records.resize(items.size());
  stand_ins_.reserve(items.size());
  for (std::size_t at = 0; at < items.size(); ++at) {
    stand_ins_.push_back(static_cast<u32>(at));
    records[at].kind = read(items[at]);
    ends[at + 1] = {symbols_.size(), numbers_.size(), texts_.size()};
  }
  for (u32& symbol : symbols_) {
    if (symbol < stand_ins_.size()) symbol = stand_ins_[symbol];
  }
  for (std::size_t at = 0; at < records.size(); ++at) {
    const Ends from = ends[at], to = ends[at + 1];
    records[at].symbols = {symbols_.data() + from.symbols, symbols_.data() + to.symbols};
    records[at].numbers = {numbers_.data() + from.numbers, numbers_.data() + to.numbers};
    records[at].texts = {texts_.data() + from.texts, texts_.data() + to.texts};
  }
}

Kind ProgramReader::read(nb::handle node) {
  const std::string_view type = Py_TYPE(node.ptr())->tp_name;
  if (type == "LexemeUse") {
    read_lexeme_use(fields_of(node, 2));
    return Kind::kLexeme;
  }
  if (type == "Literals") {
    add_texts(fields_of(node, 1)[0]);
    return Kind::kLiterals;
  }
  if (type == "Tokens") {
    read_tokens(fields_of(node, 3));
    return Kind::kTokens;
  }
  if (type == "Scoped") {
    add_flattened(node, 0);
    return Kind::kScoped;
  }
  if (type == "Object") {
    read_object(fields_of(node, 10));
    return Kind::kObject;
  }
  if (type == "Chain" || type == "Choice") {
    read_plain_rule(fields_of(node, 1)[0], type == "Chain");
  } else if (type == "Rule") {
    read_rule(fields_of(node, 4), nb::none(), false);
  } else if (type == "Array") {
    const Items fields = fields_of(node, 3);
    read_rule(fields_of(fields[0], 4), fields[1], fields[2].ptr() == Py_True);
  } else if (type == "Capture") {
    read_capture(fields_of(node, 4));
  } else {
    throw Misuse("the core cannot run a node of type " + std::string(type));
  }
  return Kind::kRule;
}

// Texts: the code. Numbers: the least and most characters, and the most tokens.
void ProgramReader::read_lexeme_use(const Items& fields) {
  const Items lexeme = fields_of(fields[0], 3);
  texts_.push_back(read_bytes(lexeme[0]));
  for (const nb::handle number : {lexeme[1], lexeme[2], fields[1]}) add_number(number);
}

// Numbers: whether it excludes, then the ids.
void ProgramReader::read_tokens(const Items& fields) {
  if (Items(fields[1], "token names").size() > 0) throw Misuse("token names need a vocabulary");
  add_number(fields[2]);
  const Items ids(fields[0], "token ids");
  for (std::size_t at = 0; at < ids.size(); ++at) add_number(ids[at]);
}

// Symbols: those of the edges. Numbers: the least and most count, what is asked of the items and
// how many values fit, the number of finals, the finals, then each edge's source, target and count.
void ProgramReader::read_rule(const Items& fields, nb::handle distinct, bool repeats) {
  add_number(fields[2]);
  add_number(fields[3]);
  numbers_.push_back(repeats              ? Rule::kRepeating
                     : distinct.is_none() ? Rule::kAnyItems
                                          : Rule::kDistinct);
  add_number(distinct.is_none() ? nb::handle(Py_False) : distinct);
  add_counted_numbers(fields[1]);
  const Items edges(fields[0], "edges");
  for (std::size_t at = 0; at < edges.size(); ++at) {
    const Items edge = fields_of(edges[at], 4);
    add_symbol(edge[1]);
    for (const nb::handle number : {edge[0], edge[2], edge[3]}) add_number(number);
  }
}

void ProgramReader::read_plain_rule(nb::handle parts, bool is_chain) {
  const Items symbols(parts, "symbols");
  const u32 count = static_cast<u32>(symbols.size());
  numbers_.insert(numbers_.end(), {0, kUnbounded, 0, 0, 1, is_chain ? count : 1});
  for (u32 at = 0; at < count; ++at) {
    add_symbol(symbols[at]);
    const u32 source = is_chain ? at : 0;
    numbers_.insert(numbers_.end(), {source, source + 1, 0});
  }
}

void ProgramReader::read_capture(const Items& fields) {
  read_plain_rule(nb::make_tuple(fields[1]), true);
  const u32 body = symbols_.back();
  if (body != kNone && body >= stand_ins_.back()) throw Misuse("a capture must follow its symbol");
  stand_ins_.back() = body == kNone ? kNone : stand_ins_[body];
}

// Texts: the listed keys. Symbols: the punctuation, the listed keys' values, each class's key and
// value, then the cases. Numbers: the number of classes, the least and most count, whether it is
// ordered, the number of required keys, those keys, whether each class is needed, the conditions,
// then the dependencies in pairs.
void ProgramReader::read_object(const Items& fields) {
  const Items punctuation = fields_of(fields[0], 6);
  for (std::size_t at = 0; at < punctuation.size(); ++at) add_symbol(punctuation[at]);
  add_texts(fields[1]);
  const Items values(fields[2], "values");
  for (std::size_t at = 0; at < values.size(); ++at) add_symbol(values[at]);
  const Items classes(fields[4], "classes of keys");
  numbers_.push_back(static_cast<u32>(classes.size()));
  for (const nb::handle number : {fields[6], fields[7], fields[8]}) add_number(number);
  add_counted_numbers(fields[3]);
  for (std::size_t at = 0; at < classes.size(); ++at) {
    const Items keys = fields_of(classes[at], 3);
    add_symbol(keys[0]);
    add_symbol(keys[1]);
    add_number(keys[2]);
  }
  read_conditions(fields[9]);
  const Items dependencies(fields[5], "dependencies");
  for (std::size_t at = 0; at < dependencies.size(); ++at) {
    const Items pair = fields_of(dependencies[at], 2);
    add_number(pair[0]);
    add_number(pair[1]);
  }
}

// Symbols: the values of the cases. Numbers: the number of gates, then each one's operation, and
// its key or its two sides.
void ProgramReader::read_conditions(nb::handle gates) {
  const Items items(gates, "conditions");
  numbers_.push_back(static_cast<u32>(items.size()));
  for (std::size_t at = 0; at < items.size(); ++at) {
    const Items gate = fields_of(items[at], 3);
    add_number(gate[0]);
    const auto operation = static_cast<Conditions::Operation>(numbers_.back());
    add_number(gate[1]);
    if (operation == Conditions::Operation::kHas) add_symbol(gate[2]);
    if (operation > Conditions::Operation::kHas) add_number(gate[2]);
  }
}

// A named tuple gives its fields, and any other sequence its length and then its items.
void ProgramReader::add_flattened(nb::handle value, u32 depth) {
  if (PyLong_Check(value.ptr())) return add_number(value);
  if (PyBytes_Check(value.ptr())) return texts_.push_back(read_bytes(value));
  if (depth == 8) throw Misuse("a node is nested too deeply");
  const Items items(value, "a node's part");
  if (!PyTuple_Check(value.ptr()) || PyTuple_CheckExact(value.ptr()))
    numbers_.push_back(static_cast<u32>(items.size()));
  for (std::size_t at = 0; at < items.size(); ++at) add_flattened(items[at], depth + 1);
}

// EPSILON, which is -1, becomes kNone.
void ProgramReader::add_symbol(nb::handle symbol) {
  symbols_.push_back(static_cast<u32>(read_integer(symbol, "a symbol")));
}

void ProgramReader::add_number(nb::handle number) {
  numbers_.push_back(static_cast<u32>(read_integer(number, "a node's number")));
}

void ProgramReader::add_counted_numbers(nb::handle numbers) {
  const Items items(numbers, "a node's numbers");
  numbers_.push_back(static_cast<u32>(items.size()));
  for (std::size_t at = 0; at < items.size(); ++at) add_number(items[at]);
}

void ProgramReader::add_texts(nb::handle texts) {
  const Items items(texts, "a node's texts");
  for (std::size_t at = 0; at < items.size(); ++at) texts_.push_back(read_bytes(items[at]));
}

}  // namespace mw

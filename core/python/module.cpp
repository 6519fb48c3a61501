// The module `maskwright._core`. Its types are in `_core.pyi`.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <thread>

#include "base/thread_pool.h"
#include "captures/mark_reader.h"
#include "lexeme/queries.h"
#include "matcher/batch.h"
#include "python/arguments.h"
#include "python/program.h"

#ifndef _WIN32
#include <pthread.h>
#endif

// Python gets a token id as a plain int.
template <>
struct nanobind::detail::type_caster<mw::TokenId> {
  NB_TYPE_CASTER(mw::TokenId, const_name("int"))

  static handle from_cpp(mw::TokenId token, rv_policy, cleanup_list*) noexcept {
    return PyLong_FromUnsignedLong(token);
  }
};

namespace mw {
namespace {

using namespace nb::literals;

// Releasing the GIL can cost a thread its turn, so small jobs keep it.
constexpr std::size_t kRecordsWorthReleasing = 2000;
constexpr std::size_t kLogitsWorthReleasing = 1 << 20;

// Work without the GIL. `fork` waits for it to end, or the child could inherit a held lock. None
// can start meanwhile, since the thread that forks has the GIL.
class Unlocked {
 public:
  explicit Unlocked(bool release = true) {
    ++running_;
    if (release) released_.emplace();
  }
  ~Unlocked() { --running_; }

  static void wait_for_all() {
    while (running_ > 0) std::this_thread::yield();
  }

 private:
  static inline std::atomic<int> running_{0};
  std::optional<nb::gil_scoped_release> released_;
};

template <class T>
struct Shared {
  std::shared_ptr<const T> value;
};

template <class... Arguments>
void raise(const char* name, Arguments&&... arguments) {
  try {
    const nb::object type = nb::module_::import_("maskwright.errors").attr(name);
    PyErr_SetObject(type.ptr(), type(std::forward<Arguments>(arguments)...).ptr());
  } catch (nb::python_error& interrupt) {
    // Making the error runs Python code, and with it the handler of any signal that is waiting.
    interrupt.restore();
  }
}

void translate(const std::exception_ptr& error, void*) {
  try {
    std::rethrow_exception(error);
  } catch (const Misuse& misuse) {
    raise("UsageError", misuse.what());
  } catch (const Unsupported& unsupported) {
    raise("UnsupportedError", unsupported.what());
  } catch (const LimitExceeded& exceeded) {
    raise("LimitError", exceeded.limit, exceeded.what());
  } catch (const Unspellable&) {
    raise("UnsatisfiableError",
          "this vocabulary cannot spell any valid text; use a model whose tokenizer has the "
          "characters that the constraint needs");
  } catch (const BudgetTooSmall& budget) {
    raise("BudgetError", budget.max_tokens, budget.needed);
  }
}

TokenId read_token(const Matcher& matcher, nb::handle token) {
  return static_cast<TokenId>(read_index(token, matcher.vocabulary().size(), "a token id"));
}

template <bool with_budget>
void fill_bitmask(Matcher& matcher, nb::handle array, nb::handle row) {
  const Bitmask bitmask(array, true);
  bitmask.check_width(matcher.vocabulary());
  matcher.fill(bitmask[read_index(row, bitmask.count(), "the row")], with_budget);
}

void fill_bitmasks(nb::handle matchers, nb::handle array, nb::handle rows, std::size_t threads) {
  const Bitmask bitmask(array, true);
  const auto hold = [](nb::handle values, const char* what) {
    if (!nb::isinstance<nb::iterable>(values))
      throw Misuse(std::string(what) + " must be a sequence");
    return nb::tuple(values);
  };
  const nb::tuple held = hold(matchers, "the matchers");
  const nb::tuple numbers = rows.is_none() ? nb::tuple() : hold(rows, "the rows");
  if (rows.is_none() ? held.size() > bitmask.count() : held.size() != numbers.size())
    throw Misuse("there must be a row for each matcher");
  std::vector<RowJob> jobs;
  for (std::size_t i = 0; i < held.size(); ++i) {
    Matcher* matcher = nullptr;
    if (!held[i].is_none() && !nb::try_cast(held[i], matcher))
      throw Misuse("each of the matchers must be a Matcher or None");
    if (matcher) bitmask.check_width(matcher->vocabulary());
    jobs.push_back(
        {matcher, bitmask[rows.is_none() ? i : read_index(numbers[i], bitmask.count(), "a row")]});
  }
  const Unlocked unlocked;
  fill_rows(jobs, threads);
}

void apply_bitmask(const Logits& logits, nb::handle mask, u64 forbidden, bool portable) {
  const Bitmask bitmask(mask, false);
  LogitsRow row = logits.first;
  if (row.width != 2 && row.width != 4 && row.width != 8) throw Misuse("the logits must be floats");
  if (logits.rows != bitmask.count()) {
    throw Misuse("the logits have " + std::to_string(logits.rows) + " rows, but the bitmask has " +
                 std::to_string(bitmask.count()));
  }
  const Unlocked unlocked(logits.rows * row.count >= kLogitsWorthReleasing);
  for (std::size_t at = 0; row.count > 0 && at < logits.rows; ++at) {
    row.data = logits.first.data + static_cast<std::ptrdiff_t>(at) * logits.row_stride;
    apply_mask(row, bitmask[at], forbidden, portable);
  }
}

void apply_to_array(nb::handle array, nb::handle mask, u64 forbidden, bool portable) {
  const Rows rows(array, true, "the logits");
  const LogitsRow first{rows.data(0), rows.width(), rows.stride(), rows.item_size()};
  apply_bitmask({first, rows.count(), rows.row_stride()}, mask, forbidden, portable);
}

void apply_to_tensor(nb::handle tensor, nb::handle mask, u64 forbidden) {
  apply_bitmask(read_tensor(tensor), mask, forbidden, false);
}

void bind_vocabulary(nb::module_& module) {
  using Self = Shared<Vocabulary>;
  nb::class_<Self>(module, "Vocabulary")
      .def("__init__",
           [](Self* self, nb::handle tokens, u32 size) {
             const nb::tuple held(tokens);
             std::vector<std::string_view> bytes;
             bytes.reserve(held.size());
             for (const nb::handle token : held)
               bytes.push_back(token.is_none() ? std::string_view() : read_bytes(token));
             const Unlocked unlocked;
             new (self) Self{std::make_shared<const Vocabulary>(bytes, size)};
           })
      .def_prop_ro("spells_everything",
                   [](const Self& self) { return self.value->alphabet().is_everything(); })
      .def("fewest_tokens", [](const Self& self, nb::handle text) {
        return Spellings(*self.value, {}).tokens(read_bytes(text));
      });
}

void bind_grammar(nb::module_& module) {
  using Self = Shared<Grammar>;
  nb::class_<Self>(module, "Grammar")
      .def(
          "__init__",
          [](Self* self, nb::handle records, u32 start, nb::handle limit_values,
             const Shared<Vocabulary>* vocabulary) {
            const ProgramReader program(records);
            const Limits limits = read_limits(limit_values);
            const Unlocked unlocked(program.records.size() >= kRecordsWorthReleasing);
            new (self) Self{
                std::make_shared<const Grammar>(program.records, SymbolId{start}, limits,
                                                vocabulary ? vocabulary->value.get() : nullptr)};
          },
          "records"_a, "start"_a, "limits"_a, "vocabulary"_a.none())
      .def("is_productive", [](const Self& self, nb::handle symbol) {
        return self.value->is_productive(
            static_cast<SymbolId>(read_index(symbol, self.value->symbol_count(), "a symbol")));
      });
}

void bind_matcher(nb::module_& module) {
  const auto token = "token"_a.none();
  const auto tokens = "tokens"_a.none();
  nb::class_<Matcher>(module, "Matcher")
      .def(
          "__init__",
          [](Matcher* self, const Shared<Grammar>& grammar, const Shared<Vocabulary>& vocabulary,
             nb::handle stop_tokens, bool leading_space, std::optional<u64> max_tokens) {
            new (self) Matcher(grammar.value, vocabulary.value,
                               read_tokens(stop_tokens, vocabulary.value->size()), leading_space,
                               max_tokens);
          },
          "grammar"_a, "vocabulary"_a, "stop_tokens"_a, "leading_space"_a, "max_tokens"_a.none())
      .def(nb::init<const Matcher&>())
      .def("fill_bitmask", fill_bitmask<true>, "bitmask"_a.none(), "row"_a.none() = 0,
           "Writes the whole row: 1 for each token that may come next.")
      .def(
          "allowed_tokens",
          [](Matcher& self) {
            Bits row(self.vocabulary().words());
            self.fill(row);
            std::vector<TokenId> allowed;
            for_each_bit<TokenId>(row, [&](TokenId one) { allowed.push_back(one); });
            return allowed;
          },
          "The ids that may come next, in order.")
      .def(
          "allows",
          [](Matcher& self, nb::handle one) { return self.allows(read_token(self, one)); }, token,
          "Whether the token may come next.")
      .def(
          "accept",
          [](Matcher& self, nb::handle one) {
            return self.accept_all(std::array{read_token(self, one)});
          },
          token, "Advances by a token. False leaves the state as it was.")
      .def(
          "accept_all",
          [](Matcher& self, nb::handle ids) {
            return self.accept_all(read_tokens(ids, self.vocabulary().size()));
          },
          tokens, "Advances by all of the tokens or, giving False, by none.")
      .def(
          "count_acceptable",
          [](Matcher& self, nb::handle ids) {
            return self.count_acceptable(read_tokens(ids, self.vocabulary().size()));
          },
          tokens, "How many tokens at the start of a draft fit. Does not advance.")
      .def(
          "rollback",
          [](Matcher& self, nb::handle count) {
            self.rollback(read_index(count, UINT64_MAX, "the number of tokens"));
          },
          "n"_a.none(), "Takes back the last n tokens, stop tokens included.")
      .def("reset", &Matcher::reset, "Takes back every token.")
      .def("is_complete", &Matcher::is_complete, "Whether the text may end here.")
      .def("is_finished", &Matcher::is_finished, "Whether a stop token was accepted.")
      .def("_tokens", &Matcher::tokens, "most"_a = SIZE_MAX)
      .def("_read_text",
           [](Matcher& self, nb::handle text) { return self.read_text(read_bytes(text)); })
      .def("_forced_bytes",
           [](Matcher& self) {
             const std::string forced = self.forced_bytes();
             return nb::bytes(forced.data(), forced.size());
           })
      .def("_count_forced",
           [](Matcher& self, nb::handle ids) {
             return self.count_forced(read_tokens(ids, self.vocabulary().size()));
           })
      .def("_can_span",
           [](Matcher& self, nb::handle tail) { return self.can_span(read_bytes(tail)); })
      .def("_is_budget_tight", &Matcher::is_budget_tight)
      .def("_fill_without_budget", fill_bitmask<false>, "bitmask"_a, "row"_a = 0);
}

void bind_mark_reader(nb::module_& module) {
  nb::class_<MarkReader>(module, "MarkReader")
      .def("__init__", [](MarkReader* self,
                          const Shared<Grammar>& grammar) { new (self) MarkReader(grammar.value); })
      .def("read", [](MarkReader& self, nb::handle bytes) { return self.read(read_bytes(bytes)); })
      .def(
          "marks",
          [](const MarkReader& self, bool whole, std::size_t skipped) {
            const auto marks = self.marks(whole, skipped);
            return marks ? nb::cast(std::pair(marks->found, marks->settled)) : nb::none();
          },
          "whole"_a, "skipped"_a = 0);
}

void bind_functions(nb::module_& module) {
  module.def("count_texts", [](nb::handle code, u32 least, u32 most, u64 cap, nb::handle limits) {
    return LexemeQuery(read_bytes(code), least, most, read_limits(limits))
        .count(std::min(cap, kHuge));
  });
  module.def("list_texts",
             [](nb::handle code, u32 least, u32 most, std::size_t cap, nb::handle limits) {
               return LexemeQuery(read_bytes(code), least, most, read_limits(limits)).texts(cap);
             });
  module.def(
      "text_matches", [](nb::handle code, u32 least, u32 most, nb::handle text, nb::handle limits) {
        const std::vector<TokenId> read = read_tokens(text, kCodePoints);
        const std::vector<u32> code_points(read.begin(), read.end());
        return LexemeQuery(read_bytes(code), least, most, read_limits(limits)).matches(code_points);
      });
  module.def("fill_bitmasks", fill_bitmasks, "matchers"_a.none(), "bitmask"_a.none(),
             "rows"_a.none(), "threads"_a = 1);
  module.def("apply_to_tensor", apply_to_tensor, "logits"_a, "bitmask"_a.none(), "forbidden"_a);
  module.def("apply_bitmask", apply_to_array, "logits"_a, "bitmask"_a.none(), "forbidden"_a,
             "portable"_a = false);
  module.def("cache_bytes", cache_bytes);
  module.def("clear_cache", clear_cache);
}

}  // namespace
}  // namespace mw

NB_MODULE(_core, module) {
  // Grammars that live until the interpreter ends are no leak.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(mw::translate);
#ifndef _WIN32
  pthread_atfork(mw::Unlocked::wait_for_all, nullptr, mw::forget_pool);
#endif
  mw::bind_vocabulary(module);
  mw::bind_grammar(module);
  mw::bind_matcher(module);
  mw::bind_mark_reader(module);
  mw::bind_functions(module);
}

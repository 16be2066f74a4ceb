#include "engine/sql/source.h"

namespace unplug::engine {

void RefuseIfHidden(const Session& session, const std::string& name) {
  if (session.IsTemporary(name))
    throw Unsupported(fmt::format("public.{} beside a temporary table of that name", name));
}

std::string TableNameIn(const Session& session, const PgQuery__RangeVar* table) {
  std::string name = TableNameOf(table);
  if (*table->schemaname != '\0') RefuseIfHidden(session, name);
  return name;
}

Source::Source(const Context& context, const PgQuery__RangeVar* from, const SqlNode* where, Use use)
    : scope(context.ScopeOf()) {
  if (from != nullptr) {
    if (from->inh == 0) throw Unsupported("ONLY");
    if (use == Use::kWrite && !context.only_checks()) context.session.RequireWritable();
    if (use == Use::kRead) report = MakeReport(context.session, TableNameOf(from));
    if (!report) table = context.Open(from);
    if (from->alias != nullptr) AllowOnly(from->alias->base, {"aliasname"});
    scope = context.ScopeOf(from->alias != nullptr ? from->alias->aliasname : from->relname,
                            report ? report->schema : table->schema);
  }
  if (where == nullptr) return;
  condition = Expression::Condition(*where, scope);
  condition->Narrow(ranges);
}

}  // namespace unplug::engine

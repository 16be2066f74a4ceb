#include "fuzz/targets/postgres/checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/targets/postgres/names.h"
#include "fuzz/targets/postgres/session.h"
#include "fuzz/targets/postgres/table.h"

namespace unplug::fuzz::postgres {
namespace {

std::string Print(const std::string& query) {
  return fmt::format("COPY (SELECT {}) TO STDOUT", query);
}

std::string Quoted(const std::string& text) { return Literal(engine::Value::Text(text)); }

std::string Do(std::string block) {
  std::ranges::replace(block, '\n', ' ');
  return "DO $check$" + block + "$check$";
}

// For each key of each index that amcheck does not know: looks up values that a plain scan finds,
// and compares the counts. The operator is one of the index's own that holds between a value and
// itself; a tsvector is asked for its first word. The table's other indexes are hidden meanwhile,
// which the last exception undoes.
constexpr const char* kIndexAgainstScan = R"sql(
DECLARE key record; probe text; scanned bigint; found bigint;
 indexes oid[] := ARRAY(SELECT oid FROM pg_class WHERE oid >= {0} AND relkind = 'i' AND relam <> 403
  AND relpersistence <> 't');
BEGIN IF indexes = '{{}}' THEN RETURN; END IF;
SET LOCAL enable_seqscan = off; SET LOCAL enable_indexonlyscan = off;
FOR key IN SELECT x.indexrelid, x.indrelid, c.relname, c.relam,
 pg_get_indexdef(x.indexrelid, k, false) AS value,
 coalesce(pg_get_expr(x.indpred, x.indrelid), 'true') AS predicate, o.operator, o.is_text_search
 FROM unnest(indexes) AS i JOIN pg_class c ON c.oid = i JOIN pg_index x ON x.indexrelid = i,
 generate_series(1, x.indnkeyatts) k,
 LATERAL (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) AS operator,
  oprright = 'tsquery'::regtype AND oprleft <> oprright AS is_text_search
  FROM pg_opclass l JOIN pg_amop ON amopfamily = opcfamily JOIN pg_operator p ON p.oid = amopopr
  WHERE l.oid = x.indclass[k - 1] AND amoppurpose = 's' AND amoplefttype = opcintype
  AND amoprighttype IN (opcintype, 'tsquery'::regtype)
  ORDER BY array_position(ARRAY['=', '~=', '@>', '&&'], oprname::text), amopstrategy LIMIT 1) o
 WHERE x.indisvalid
LOOP BEGIN
 UPDATE pg_index SET indisvalid = false WHERE indrelid = key.indrelid AND indexrelid <> key.indexrelid;
 probe := CASE WHEN key.is_text_search
  THEN 'array_to_tsvector((tsvector_to_array(unplug.v))[1:1])::text::tsquery' ELSE 'unplug.v' END;
 EXECUTE format('WITH plain AS MATERIALIZED (SELECT %2$s AS v, (%2$s)::text COLLATE "C" AS t
   FROM ONLY %1$s WHERE coalesce(%3$s, false)),
  probes AS MATERIALIZED (SELECT * FROM (SELECT DISTINCT ON (t) v, t, count(*) OVER (PARTITION BY t) AS n
   FROM plain ORDER BY t) unplug WHERE v %4$s %5$s ORDER BY hashtext(t) LIMIT {1}),
  counts AS MATERIALIZED (SELECT n, (SELECT count(*) FROM ONLY %1$s WHERE (%2$s) %4$s %5$s AND %3$s
    AND ((%2$s)::text COLLATE "C" = unplug.t) IS TRUE) AS found FROM probes unplug
   UNION ALL SELECT (SELECT count(*) FROM plain WHERE t IS NULL), count(*) FROM ONLY %1$s
    WHERE (%2$s) IS NULL AND %3$s AND (%2$s)::text IS NULL)
  SELECT sum(n), sum(found) FROM counts WHERE n <> found',
  key.indrelid::regclass, key.value, key.predicate, key.operator, probe) INTO scanned, found;
 IF scanned IS NOT NULL THEN RAISE index_corrupted USING MESSAGE = format(
  'the %s index "%s" gives %s rows for keys of which a plain scan finds %s',
  (SELECT amname FROM pg_am WHERE oid = key.relam), key.relname, found, scanned); END IF;
 RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN END; END LOOP; END)sql";

// Each sequence gives a value, and that of a generated table one that none of its rows has.
constexpr const char* kSequences = R"sql(
DECLARE name regclass; next bigint; taken bigint; BEGIN
FOR name IN SELECT seqrelid FROM pg_sequence s JOIN pg_class c ON c.oid = seqrelid
 WHERE relpersistence <> 't' LOOP BEGIN
 next := nextval(name);
 CONTINUE WHEN name::text !~ '^t[0-9]_serial_no_seq';
 EXECUTE format('SELECT max(serial_no) FROM %s', left(name::text, 2)) INTO taken;
 IF next <= taken THEN RAISE SQLSTATE '{}' USING MESSAGE = format(
  'the sequence "%s" gives %s, and a row has %s from it', name, next, taken); END IF;
EXCEPTION WHEN sequence_generator_limit_exceeded THEN END; END LOOP; END)sql";

// The user's tables get copies of their own rows, which a constraint may refuse once the heap has
// them.
constexpr const char* kCopiesOfRows = R"sql(
DECLARE own record; BEGIN SET LOCAL session_replication_role = replica;
FOR own IN SELECT c.oid::regclass AS name, string_agg(quote_ident(attname), ', ') AS columns
 FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE c.oid >= {} AND relkind = 'r'
 AND relpersistence <> 't' AND relname !~ '^t[0-9](_[0-9])?$' AND attnum > 0 AND NOT attisdropped
 AND attgenerated = '' GROUP BY c.oid LOOP BEGIN
 EXECUTE format('INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM ONLY %1$s LIMIT 20',
  own.name, own.columns);
EXCEPTION WHEN integrity_constraint_violation OR raise_exception OR lock_not_available THEN
END; END LOOP; END)sql";

}  // namespace

Statements PrintContents(const std::set<std::string>& names) {
  Statements sql;
  for (const std::string& name : names) {
    if (IsTablespace(name))
      sql.push_back(
          Print(fmt::format("'table', spcname FROM pg_tablespace WHERE spcname = '{}'", name)));
    if (!IsPrepared(name)) continue;
    sql.push_back(
        Print(fmt::format("'table', gid FROM pg_prepared_xact() WHERE gid = '{}'", name)));
    sql.push_back(fmt::format("ROLLBACK PREPARED '{}'", name));
  }
  for (const std::string& name : names) {
    if (!IsTable(name)) continue;
    sql.push_back(Print(fmt::format("'table', '{0}' WHERE to_regclass('{0}') IS NOT NULL", name)));
    sql.push_back(Print("'row', id, n, body FROM " + name));
  }
  return sql;
}

Statements PrintDatabase(const std::string& name) {
  return {Print(fmt::format("'table', '{}'", name)), Print("'row', id, n, body FROM kept")};
}

std::string UserCheck(const ScriptPart& query) {
  constexpr size_t kBytesShown = 80;
  // What is in double quotes is no part of a finding's id.
  return "DO " +
         Quoted(fmt::format(
             "DECLARE r record; wrong text; BEGIN BEGIN FOR r IN EXECUTE {} LOOP IF r::text <> "
             "'(t)' THEN "
             "wrong := format('it returns \"%s\"', left(r::text, 200)); EXIT; END IF; END LOOP; "
             "EXCEPTION WHEN internal_error OR system_error THEN RAISE; WHEN OTHERS THEN wrong := "
             "SQLERRM; END; "
             "IF wrong IS NOT NULL THEN RAISE SQLSTATE '{}' USING MESSAGE = "
             "format('--pg-check failed at line {}: %s; the query is %s', wrong, {}); END IF; END",
             Quoted(query.text), kCodeOfUserCheck, query.line,
             Quoted(OneLine(query.text, kBytesShown))));
}

Statements FindDamage(int major, bool thorough) {
  constexpr int kFirstWithHeapCheck = 14;
  const std::string objects =
      fmt::format("c.oid >= {} AND c.relpersistence <> 't'", thorough ? 0 : kFirstUserObject);
  const std::string heaps = objects + " AND c.relam = 2 AND c.relkind IN ('r', 't', 'm')";
  Statements sql;
  if (major >= kFirstWithHeapCheck)
    sql.push_back(
        Print("'heap', c.oid::regclass, v.blkno, v.msg FROM pg_class c, "
              "verify_heapam(c.oid, check_toast => true) v WHERE " +
              heaps));
  // Not bt_index_parent_check, which rejects some of the splits and deletions that a crash cuts
  // short.
  sql.push_back(Print(fmt::format(
      "'index', bt_index_check(c.oid, true) FROM pg_class c WHERE {} AND c.relam = 403 AND "
      "c.relkind = 'i' AND (SELECT indisvalid FROM pg_index WHERE indexrelid = c.oid)",
      objects)));
  for (const char* bit : {"visible", "frozen"})
    sql.push_back(Print(fmt::format(
        "'map', c.oid::regclass, v, '{0}' FROM pg_class c, pg_check_{0}(c.oid) v WHERE {1}", bit,
        heaps)));
  sql.push_back(
      Do(fmt::format(fmt::runtime(kIndexAgainstScan), kFirstUserObject, thorough ? 4000 : 64)));
  sql.push_back(Do(fmt::format(fmt::runtime(kSequences), kCodeOfBadSequence)));
  return sql;
}

Statements WriteToTables(const std::set<std::string>& names, bool all) {
  Statements sql = {"COMMIT"};  // warns with kCodeBeforeWrites
  for (const std::string& name : names) {
    if (!IsTable(name)) continue;
    // They fill a few pages, and go to the first partition and to the last.
    sql.push_back(fmt::format(
        "INSERT INTO {} (id, n, body) SELECT (1e12 + g) * (g % 2 * 2 - 1), g, repeat('x', 1900) "
        "FROM generate_series(1, 12) g",
        name));
    if (!all) sql.push_back("VACUUM " + name);
  }
  if (all)
    sql.insert(sql.end(),
               {Do(fmt::format(fmt::runtime(kCopiesOfRows), kFirstUserObject)), "VACUUM"});
  return sql;
}

}  // namespace unplug::fuzz::postgres

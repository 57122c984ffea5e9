package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.jdbc.text.filter.StatementFilter;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.hibernate.boot.Metadata;

/**
 * Tells which of Hibernate's statements hold hand-written SQL that needs the tenant filter: from a formula, a restriction, a
 * subselect, {@code sql()}, a custom write, a view, or wherever else. Hibernate gives each of its own tables an alias such as
 * {@code o1_0}, so a FROM or a JOIN of anything else is taken for the application's. Only such a statement is parsed.
 */
public final class HandWrittenParts {

    private static final int MAX_REMEMBERED = 2048;
    private static final int MAX_REMEMBERED_LENGTH = 32_768;
    private static final Pattern ALIAS = Pattern.compile(StatementFilter.HIBERNATE_ALIAS);

    private record Verdict(long version, boolean handWritten) {}

    private final SqlCatalog catalog;
    private final Map<String, Verdict> verdicts = new ConcurrentHashMap<>();
    private volatile MappedSql mapped = MappedSql.NONE;

    public HandWrittenParts(SqlCatalog catalog) {
        this.catalog = catalog;
    }

    public void start(Metadata metadata) {
        mapped = MappedSql.of(metadata);
        verdicts.clear();
    }

    public boolean areIn(String sql) {
        long version = catalog.version();
        Verdict verdict = verdicts.get(sql);
        if (verdict == null || verdict.version != version) {
            verdict = new Verdict(version, looksHandWritten(sql) && needsFilter(Reading.of(sql, catalog)));
            if (verdicts.size() >= MAX_REMEMBERED) {
                verdicts.clear();
            }
            if (sql.length() <= MAX_REMEMBERED_LENGTH) {
                verdicts.put(sql, verdict);
            }
        }
        return verdict.handWritten;
    }

    private static boolean needsFilter(Reading reading) {
        return reading.kind() == StatementKind.UNREADABLE
                || reading.kind() == StatementKind.CALL
                || reading.tables().stream().anyMatch(TableUse::isSpread);
    }

    private boolean looksHandWritten(String sql) {
        if (mapped.customWrites().stream().anyMatch(sql::contains)) {
            return true;
        }
        try {
            Tokens tokens = Tokens.of(sql, catalog.syntax());
            for (int i = 0; i < tokens.size(); i++) {
                Token token = tokens.get(i);
                if (tokens.are(i, "(", "table")
                        || ((token.is("join") || beginsFromClause(tokens, i)) && !isHibernates(tokens, i + 1))
                        || isMappedView(tokens, i)) {
                    return true;
                }
            }
            return false;
        } catch (UnreadableException unreadable) {
            return true;
        }
    }

    /** FROM is also in "is distinct from", in functions such as extract, and before the target of a delete. */
    private static boolean beginsFromClause(Tokens tokens, int from) {
        if (!tokens.get(from).is("from") || tokens.get(from - 1).is("distinct")) {
            return false;
        }
        int depth = tokens.get(from).depth();
        for (int i = from - 1; tokens.get(i).depth() >= depth; i--) {
            if (tokens.get(i).depth() == depth
                    && Set.of("select", "update", "delete")
                            .contains(tokens.get(i).word())) {
                return !tokens.are(i, "delete", "from");
            }
        }
        return false;
    }

    /** Whether Hibernate wrote the item of a FROM that begins here. */
    private static boolean isHibernates(Tokens tokens, int item) {
        if (tokens.get(item).is("lateral")) {
            return isHibernates(tokens, item + 1);
        } else if (tokens.get(item).is("(")) {
            return isAlias(tokens, tokens.closing(item) + 1) || isHibernates(tokens, item + 1);
        }
        List<String> name = tokens.nameAt(item);
        int after = item + 2 * name.size() - 1;
        return !name.isEmpty()
                && (isAlias(tokens, tokens.get(after).is("(") ? tokens.closing(after) + 1 : after)
                        || StatementFilter.HIBERNATE_SCRATCH
                                .matcher(lastOf(name))
                                .matches()
                        || isSubclass(tokens, item, after)
                        // A branch of the union that stands for a hierarchy with a table for each class.
                        || tokens.get(item - 2).is("clazz_"));
    }

    /** Hibernate's {@code (select * from coupon t where t.dtype='Gift') g1_0}. It puts a space before a subselect's text. */
    private static boolean isSubclass(Tokens tokens, int item, int after) {
        int open = item - 4;
        return tokens.are(open, "(", "select", "*", "from")
                && tokens.get(open).end() == tokens.get(open + 1).start()
                && tokens.are(after, "t", "where")
                && isAlias(tokens, tokens.closing(open) + 1);
    }

    private boolean isMappedView(Tokens tokens, int first) {
        List<String> name = tokens.get(first - 1).is(".") ? List.of() : tokens.nameAt(first);
        return !name.isEmpty()
                && isAlias(tokens, first + 2 * name.size() - 1)
                && mapped.tables().contains(lastOf(name))
                && catalog.find(name).kind() != Relation.Kind.TABLE;
    }

    private static boolean isAlias(Tokens tokens, int index) {
        int alias = tokens.get(index).is("as") ? index + 1 : index;
        return ALIAS.matcher(tokens.get(alias).word()).matches()
                && !tokens.get(alias + 1).is(".");
    }

    private static String lastOf(List<String> name) {
        return Folding.IGNORED.ofWritten(name.get(name.size() - 1));
    }
}

package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.SyntaxTree;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a statement so that it does what it would in a database that held the scope's rows alone. {@link TableFilters}
 * hides other tenants' rows, and {@link WriteGuards} makes a write fail that would reach them.
 */
public final class StatementFilter {

    /** The aliases of Hibernate's own tables, and of those in the conditions that limit its statements. */
    public static final String HIBERNATE_ALIAS = "(?:\\p{L}+\\d+_\\d+(?:_scope)?|_sub_|(?:parent|link)\\d+)";

    /** Where a bulk statement of Hibernate's over several tables keeps the ids that a filtered select has picked. */
    public static final Pattern HIBERNATE_SCRATCH = Pattern.compile("(?i)hte?_.+|\\w*_cte(_.*)?");

    private static final Pattern FILTERED_BY_HIBERNATE = Pattern.compile(HIBERNATE_ALIAS);

    /** Kept with the reading, so that a refusal is worked out once too. */
    private record Outcome(@Nullable FilteredSql sql, String refusal) {

        FilteredSql get() {
            if (sql == null) {
                throw new ScopeViolationException(refusal);
            }
            return sql;
        }
    }

    private record HibernateOutcome(Outcome outcome) {}

    private StatementFilter() {}

    /** Limits the statement to one key, or throws {@link ScopeViolationException} if that cannot be done. */
    public static FilteredSql of(Reading reading) {
        return reading.derived(Outcome.class, read -> outcome(read, false)).get();
    }

    /** For a statement of Hibernate's that has hand-written parts. Hibernate's own tables are limited already. */
    public static FilteredSql ofHibernate(Reading reading) {
        return reading.derived(HibernateOutcome.class, read -> new HibernateOutcome(outcome(read, true)))
                .outcome()
                .get();
    }

    private static Outcome outcome(Reading reading, boolean byHibernate) {
        Refusal refusal;
        try {
            return new Outcome(filter(reading, byHibernate), "");
        } catch (UnreadableException unreadable) {
            refusal = unreadable(String.valueOf(unreadable.getMessage()));
        } catch (Refusal given) {
            refusal = given;
        }
        return new Outcome(null, "This SQL cannot be limited to a tenant's scope, because " + refusal.getMessage());
    }

    private static FilteredSql filter(Reading reading, boolean byHibernate) {
        return switch (reading.kind()) {
            case UNREADABLE -> throw unreadable(reading.problem());
            case CALL -> throw new Refusal("what a procedure does is not known", "Send its statements yourself");
            case TRUNCATE -> throw new Refusal("TRUNCATE removes every tenant's rows", "Use DELETE");
            case DDL -> throw new Refusal("DDL and maintenance act on every tenant", "Put it in a migration");
            case SESSION, LOCK -> unchanged(reading);
            case SELECT, INSERT, UPDATE, DELETE, MERGE, EXPLAIN -> rewritten(reading, byHibernate);
        };
    }

    private static FilteredSql rewritten(Reading reading, boolean byHibernate) {
        for (TableUse use : reading.tables()) {
            if (use.table().kind() == Relation.Kind.MISSING
                    && !(byHibernate
                            && HIBERNATE_SCRATCH.matcher(use.table().name()).matches())) {
                throw new Refusal(
                        "the table " + use.table() + " is temporary or does not exist, so its key is not known",
                        "Correct the name");
            }
        }
        if (reading.tables().stream().noneMatch(use -> Owner.isScoped(use.table()))) {
            return unchanged(reading);
        }
        SyntaxTree tree = reading.tree();
        TableFilters filters = new TableFilters(
                tree,
                alias -> byHibernate && FILTERED_BY_HIBERNATE.matcher(alias).matches());
        Rewrite rewrite = filters.of(tree.sql());
        Guards guards = new Guards(tree.sql().tokens().syntax().engine());
        for (Block block : filters.blocksOf(tree.sql())) {
            new WriteGuards(block, filters, rewrite, guards).add();
        }
        Span whole = new Span(0, reading.text().length());
        Edits.Edited edited = new Edits(reading.sql())
                .replace(whole, rewrite.render(whole).toArray())
                .build();
        return new FilteredSql(edited.text(), edited.parameters(), guards.newKeys, guards.violations);
    }

    private static FilteredSql unchanged(Reading reading) {
        return new FilteredSql(reading.text(), new Edits(reading.sql()).build().parameters(), List.of(), List.of());
    }

    private static Refusal unreadable(String problem) {
        return new Refusal(problem, "Write it in another way");
    }
}

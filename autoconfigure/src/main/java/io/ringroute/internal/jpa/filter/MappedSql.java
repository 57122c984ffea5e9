package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.jdbc.text.filter.StatementFilter;
import io.ringroute.internal.key.SetupException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.hibernate.boot.Metadata;
import org.hibernate.mapping.Collection;
import org.hibernate.mapping.Formula;
import org.hibernate.mapping.Join;
import org.hibernate.mapping.PersistentClass;
import org.hibernate.mapping.Table;
import org.jspecify.annotations.Nullable;

/**
 * What {@link HandWrittenParts} cannot see in a statement's text.
 *
 * @param tables the mapped tables' names in lower case, any of which may be a view's
 * @param customWrites the longest fixed part of each statement that replaces one of Hibernate's, as {@code @SQLUpdate} does
 */
record MappedSql(Set<String> tables, Set<String> customWrites) {

    static final MappedSql NONE = new MappedSql(Set.of(), Set.of());

    private static final Pattern PLACEHOLDER = Pattern.compile("\\{h-\\w+}");
    private static final Pattern DECLARED_ALIAS =
            Pattern.compile("(?i)\\s(" + StatementFilter.HIBERNATE_ALIAS + ")(?![\\w.])");

    static MappedSql of(Metadata metadata) {
        MappedSql sql = new MappedSql(new HashSet<>(), new HashSet<>());
        for (Table table : metadata.collectTableMappings()) {
            sql.tables.add(table.getName().toLowerCase(Locale.ROOT));
            requireOwnAliases(table.getName(), table.getSubselect());
        }
        metadata.getEntityBindings().forEach(sql::add);
        metadata.getCollectionBindings().forEach(sql::add);
        return sql;
    }

    private void add(PersistentClass entity) {
        String name = entity.getEntityName();
        addWrites(name, entity.getCustomSQLInsert(), entity.getCustomSQLUpdate(), entity.getCustomSQLDelete());
        for (Join join : entity.getJoins()) {
            addWrites(name, join.getCustomSQLInsert(), join.getCustomSQLUpdate(), join.getCustomSQLDelete());
        }
        requireOwnAliases(name, entity.getWhere());
        entity.getFilters().forEach(filter -> requireOwnAliases(name, filter.getCondition()));
        entity.getProperties().stream()
                .flatMap(property -> property.getSelectables().stream())
                .forEach(
                        each -> requireOwnAliases(name, each instanceof Formula formula ? formula.getFormula() : null));
    }

    private void add(Collection collection) {
        String role = collection.getRole();
        addWrites(role, collection.getCustomSQLInsert(), collection.getCustomSQLUpdate());
        addWrites(role, collection.getCustomSQLDelete(), collection.getCustomSQLDeleteAll());
        requireOwnAliases(role, collection.getWhere());
        requireOwnAliases(role, collection.getManyToManyWhere());
    }

    private void addWrites(String owner, @Nullable String... statements) {
        for (String statement : statements) {
            requireOwnAliases(owner, statement);
            PLACEHOLDER
                    .splitAsStream(statement == null ? "" : statement)
                    .map(String::strip)
                    .filter(part -> !part.isEmpty())
                    .max(Comparator.comparingInt(String::length))
                    .ifPresent(customWrites::add);
        }
    }

    /** SQL that was copied from Hibernate's log would pass for Hibernate's own. */
    private static void requireOwnAliases(String owner, @Nullable String sql) {
        Matcher alias = DECLARED_ALIAS.matcher(sql == null ? "" : sql);
        while (sql != null && alias.find()) {
            if (sql.contains(alias.group(1) + ".") || alias.group(1).matches("\\p{L}\\d+_\\d")) {
                throw new SetupException(
                        "The SQL in the mapping of " + owner + " has the alias " + alias.group(1)
                                + ", which the tenant filter would take for one of Hibernate's and not limit.",
                        "Give the table an alias that does not end in a number.");
            }
        }
    }
}

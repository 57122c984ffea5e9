package io.ringroute.internal.jpa.query;

import io.ringroute.internal.jpa.filter.KeyUpdates;
import io.ringroute.internal.jpa.query.merge.SelectPart;
import io.ringroute.internal.jpa.query.read.Sources;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.jspecify.annotations.Nullable;

/** What is known of a statement before it has arguments. Hibernate never changes the tree, so it is read only once. */
final class ParsedQuery {

    private final JpaUnit unit;
    private final SqmStatement<?> statement;
    private final @Nullable String text;
    private final Sources sources;
    private volatile @Nullable SelectPart part;

    /** @param text null for a criteria query */
    ParsedQuery(JpaUnit unit, SqmStatement<?> statement, @Nullable String text) {
        this.unit = unit;
        this.statement = statement;
        this.text = text;
        KeyUpdates.check(statement, unit.catalog.entityKeys());
        sources = new Sources(unit, statement);
    }

    @SuppressWarnings("ReferenceEquality") // What it knows are nodes of that very tree.
    boolean isOf(SqmStatement<?> other) {
        return statement == other;
    }

    Sources sources() {
        return sources;
    }

    /** What each shard runs when this select is scattered over the table's shards. */
    SelectPart part(JpaTable table, @Nullable Class<?> resultType) {
        SelectPart known = part;
        if (known == null) {
            String name = text == null ? null : text + " /* one shard's part, for " + resultType + " */";
            // Copying a syntax tree fills caches in it, so one thread does it at a time.
            synchronized (this) {
                known = new SelectPart(unit, table, (SqmSelectStatement<?>) statement, name);
            }
            part = known;
        }
        return known;
    }
}

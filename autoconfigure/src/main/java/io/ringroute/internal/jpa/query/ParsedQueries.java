package io.ringroute.internal.jpa.query;

import io.ringroute.internal.jpa.unit.JpaUnit;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.spi.InterpretationsKeySource;
import org.hibernate.query.sqm.tree.SqmStatement;

/** Remembers what is known of each of one persistence unit's query texts. */
final class ParsedQueries {

    /** The default size of Hibernate's own cache of parsed queries. */
    private static final int MAX_TEXTS = 2048;

    final JpaUnit unit;
    private final Map<String, ParsedQuery> parsedByText = new ConcurrentHashMap<>();

    ParsedQueries(JpaUnit unit) {
        this.unit = unit;
    }

    ParsedQuery of(AbstractSqmSelectionQuery<?> query) {
        SqmStatement<?> statement = query.getSqmStatement();
        if (!(query instanceof InterpretationsKeySource cached
                && cached.getQueryStringCacheKey() instanceof String text)) {
            return new ParsedQuery(unit, statement, null);
        }
        ParsedQuery parsed = parsedByText.get(text);
        if (parsed == null || !parsed.isOf(statement)) {
            if (parsedByText.size() >= MAX_TEXTS) {
                parsedByText.clear();
            }
            parsed = new ParsedQuery(unit, statement, text);
            parsedByText.put(text, parsed);
        }
        return parsed;
    }
}

package io.ringroute.internal.relational.merge;

import java.util.List;
import java.util.Map;

/** How the database orders the values of one term of an order by clause. */
public interface Ordering {

    boolean ascending();

    /** Asked only when a null meets a value, since the answer may cost a query. */
    boolean nullsFirst();

    /** Whether Java compares this value with others of its class as the database does. */
    boolean isNatural(Object value);

    /** The database's ascending ranks for distinct values. Values that it holds equal have the same rank. */
    Map<Object, Long> rank(List<Object> values);
}

package io.ringroute.internal.jdbc.text.walk;

import java.util.List;

/** What must hold of a row for a condition to be true of it. The rest of the condition is left out. */
public sealed interface Fact {

    Fact NOTHING = new All(List.of());

    record All(List<Fact> facts) implements Fact {}

    record Any(List<Fact> facts) implements Fact {}

    /** The column equals one of the values. */
    record Among(Term.ColumnOf column, List<Term.Value> values) implements Fact {}

    record Same(Term.ColumnOf left, Term.ColumnOf right) implements Fact {}
}

package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.text.Ties;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.SyntaxTree;
import io.ringroute.internal.jdbc.text.walk.Term;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.sf.jsqlparser.parser.Node;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/** The text of a select that is being planned, which plans cut by its tokens. */
final class SelectText {

    static final Set<String> SET_OPERATORS = Set.of("union", "intersect", "except", "minus");

    /**
     * A column's name, and what it resolves to if that is certain.
     *
     * @param source the nearest that has such a column, or may have one
     */
    record Name(
            Range range,
            Term.@Nullable ColumnOf column,
            @Nullable Source source) {}

    final SyntaxTree tree;
    final Tokens tokens;
    final Engine engine;
    final Ties ties;

    /** From a parameter's number in this text to its number in the application's. */
    final IntUnaryOperator parameters;

    private final NavigableMap<Integer, Block> blocks = new TreeMap<>();
    private final NavigableMap<Integer, Name> names = new TreeMap<>();

    /** By its opening parenthesis, what stands for each nested query whose rows are gathered from all shards. */
    private final Map<Integer, Fragment> gathered = new HashMap<>();

    SelectText(SyntaxTree tree, IntUnaryOperator parameters) {
        this.tree = tree;
        this.parameters = parameters;
        ties = new Ties(tree);
        tokens = tree.sql().tokens();
        engine = tokens.syntax().engine();
        tree.blocks().stream()
                .filter(block -> block.view() == null && block.node() instanceof PlainSelect)
                .forEach(block -> blocks.put(range(block.span()).from(), block));
        for (Column column : columns()) {
            Range range = range(tree.sql().span(column));
            Block block = blockAround(range.from());
            Term term = block == null ? null : tree.termOf(column, block);
            names.put(
                    range.from(),
                    new Name(
                            range,
                            term instanceof Term.ColumnOf resolved ? resolved : null,
                            block == null ? null : tree.sourceOf(column, block)));
        }
    }

    /** From the grammar's own tree, since JSqlParser's visitors skip places. */
    private List<Column> columns() {
        Node root = ((Select) tree.sql().statement()).getASTNode();
        while (root.jjtGetParent() != null) {
            root = root.jjtGetParent();
        }
        List<Column> columns = new ArrayList<>();
        for (Deque<Node> pending = new ArrayDeque<>(List.of(root)); !pending.isEmpty(); ) {
            Node node = pending.pop();
            if (node.jjtGetValue() instanceof Column column) {
                columns.add(column);
            }
            IntStream.range(0, node.jjtGetNumChildren()).forEach(i -> pending.push(node.jjtGetChild(i)));
        }
        return columns;
    }

    private @Nullable Block blockAround(int token) {
        return blocks.headMap(token, true).descendingMap().values().stream()
                .filter(block -> range(block.span()).contains(token))
                .findFirst()
                .orElse(null);
    }

    /** The block that begins with this token. */
    @Nullable
    Block blockAt(int token) {
        return blocks.get(token);
    }

    Range range(Span span) {
        return new Range(tokens.indexAt(span.start()), tokens.indexAt(span.end()));
    }

    boolean is(int token, String word) {
        return tokens.get(token).is(word);
    }

    String word(int token) {
        return tokens.get(token).word();
    }

    String written(int token) {
        return tokens.get(token).span().of(tokens.text());
    }

    /** A column's name or an alias, in a form that is equal for all its spellings. */
    String folded(int token) {
        return tokens.syntax().columns().ofWritten(written(token).replace('\'', '"'));
    }

    /** Equal for expressions that are written alike. */
    List<String> signature(Range range) {
        return range.indexes()
                .mapToObj(i -> tokens.get(i).type() == Token.Type.PARAMETER
                        ? "?" + i
                        : tokens.get(i).isName() ? folded(i) : written(i))
                .toList();
    }

    /** The first of the words in the range that is outside its parentheses, or else its end. */
    int find(Range range, Set<String> words) {
        int depth = tokens.get(range.from()).depth();
        return range.indexes()
                .filter(i -> tokens.get(i).depth() == depth && words.contains(word(i)))
                .findFirst()
                .orElse(range.to());
    }

    List<Range> split(Range range, Set<String> separators) {
        List<Range> parts = new ArrayList<>();
        for (int from = range.from(); from < range.to(); ) {
            int to = find(new Range(from, range.to()), separators);
            parts.add(new Range(from, to));
            from = to + 1;
        }
        return parts;
    }

    List<Range> list(Range range) {
        return split(range, Set.of(","));
    }

    /** From an opening parenthesis or a CASE to its end. */
    Range group(int open) {
        return new Range(open, tokens.closing(open) + 1);
    }

    boolean isParenthesized(Range range) {
        return is(range.from(), "(") && group(range.from()).equals(range);
    }

    /** Without parentheses that change nothing. */
    Range bare(Range range) {
        return isParenthesized(range)
                        && !opensQuery(range.from())
                        && list(range.inside()).size() == 1
                ? bare(range.inside())
                : range;
    }

    boolean opensQuery(int token) {
        return is(token, "(")
                && (is(token + 1, "select")
                        || is(token + 1, "with")
                        || is(token + 1, "table")
                        || (opensQuery(token + 1)
                                && SET_OPERATORS.contains(word(group(token + 1).to()))));
    }

    /** The outermost queries within a range, with their parentheses. */
    List<Range> queriesIn(Range range) {
        List<Range> queries = new ArrayList<>();
        for (int i = range.from(); i < range.to(); i++) {
            if (opensQuery(i)) {
                queries.add(group(i));
                i = group(i).to() - 1;
            }
        }
        return queries;
    }

    /** The range's tokens that are in none of its nested queries. */
    IntStream own(Range range) {
        return IntStream.iterate(range.from(), i -> i < range.to(), i -> opensQuery(i) ? group(i).to() : i + 1);
    }

    Collection<Name> namesIn(Range range) {
        return names.subMap(range.from(), range.to()).values();
    }

    @Nullable
    Name nameAt(int token) {
        return names.get(token);
    }

    /** Whether the name is known to be a column of a block that begins in the range. */
    boolean isDeclaredIn(Name name, Range range) {
        return name.column() != null
                && range.contains(range(name.column().source().block().span()).from());
    }

    /** Whether a nested query names a column of an outer one. */
    boolean isCorrelated(Range query) {
        return namesIn(query).stream()
                .anyMatch(name -> name.source() != null
                        && !query.contains(range(name.source().block().span()).from()));
    }

    void gather(Range query, Fragment replacement) {
        gathered.put(query.from(), replacement);
    }

    boolean isGathered(int token) {
        return gathered.containsKey(token);
    }

    /** A piece of text, and the token that follows it. */
    record Replacement(Object text, int to) {}

    Fragment cut(Range range) {
        return cut(range, token -> null);
    }

    /** The range's text, with what the function gives in place of the tokens that it answers for. */
    Fragment cut(Range range, IntFunction<@Nullable Replacement> replacements) {
        return Fragment.of(pieces(range, token -> {
                    Replacement given = replacements.apply(token);
                    if (given != null) {
                        return given;
                    } else if (isGathered(token)) {
                        return new Replacement(
                                Objects.requireNonNull(gathered.get(token)),
                                group(token).to());
                    }
                    return tokens.get(token).type() == Token.Type.PARAMETER
                            ? new Replacement(parameter(indexOf(token)), token + 1)
                            : null;
                })
                .toArray());
    }

    /** The range's text, with a query of no table in place of each of the given ones. */
    String without(Range range, List<Range> queries) {
        Set<Integer> starts = queries.stream().map(Range::from).collect(Collectors.toSet());
        return pieces(
                        range,
                        token -> starts.contains(token)
                                ? new Replacement("(select null)", group(token).to())
                                : null)
                .stream()
                .map(Object::toString)
                .collect(Collectors.joining());
    }

    private List<Object> pieces(Range range, IntFunction<@Nullable Replacement> replacements) {
        List<Object> pieces = new ArrayList<>();
        if (range.isEmpty()) {
            return pieces;
        }
        int copied = tokens.get(range.from()).start();
        for (int i = range.from(); i < range.to(); i++) {
            Replacement replacement = replacements.apply(i);
            if (replacement != null) {
                // MariaDB labels a column with its text, which a parameter must leave as it is.
                String gap = tokens.get(i).type() == Token.Type.PARAMETER && replacement.to() == i + 1 ? "" : " ";
                pieces.add(tokens.text().substring(copied, tokens.get(i).start()) + gap);
                pieces.add(replacement.text());
                pieces.add(gap);
                i = replacement.to() - 1;
                copied = tokens.get(i).end();
            }
        }
        pieces.add(tokens.text().substring(copied, tokens.get(range.to() - 1).end()));
        return pieces;
    }

    /** The number of the parameter at this token, from 1. */
    int indexOf(int token) {
        return parameters.applyAsInt(
                (Integer) Objects.requireNonNull(tokens.get(token).value()));
    }

    private static Fragment parameter(int index) {
        return sql -> {
            ScatteredStatement application = sql.run.application;
            sql.addParameter((statement, position) -> application.bind(statement, position, index));
        };
    }
}

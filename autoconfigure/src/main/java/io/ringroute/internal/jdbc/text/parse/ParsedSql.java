package io.ringroute.internal.jdbc.text.parse;

import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import net.sf.jsqlparser.expression.BinaryExpression;
import net.sf.jsqlparser.parser.ASTNodeAccess;
import net.sf.jsqlparser.parser.CCJSqlParserTreeConstants;
import net.sf.jsqlparser.parser.Node;
import net.sf.jsqlparser.parser.ParseException;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.Statement;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/**
 * JSqlParser's tree of one statement, and where each node is in the statement's own text. The tree is of a
 * {@link Respelling}: never print it or take a literal from it, but cut the text by {@link #span}.
 */
public final class ParsedSql {

    private final Tokens tokens;
    private final Respelling respelling;
    private final Statement statement;
    private final IdentityHashMap<Object, Node> widest = new IdentityHashMap<>();
    private final IdentityHashMap<Object, Node> tableNames = new IdentityHashMap<>();
    private final List<Select> selects = new ArrayList<>();
    private final List<Object> fromItems = new ArrayList<>();

    /**
     * Parses the statement, and if need be tries again with some keywords taken for names.
     *
     * @throws UnreadableException unless JSqlParser reads all of it
     */
    public static ParsedSql of(Tokens tokens, SqlCatalog catalog) {
        try {
            return new ParsedSql(tokens);
        } catch (ParseException rejected) {
            for (Tokens marked : KeywordNames.readingsOf(tokens, catalog)) {
                try {
                    return new ParsedSql(marked);
                } catch (ParseException again) {
                    // The next reading takes other words for names.
                }
            }
            throw new UnreadableException("the parser does not know its syntax near character " + rejected.getMessage()
                    + " (if a name there is a keyword of some database, quote it)");
        }
    }

    /** @throws ParseException with the position as its message */
    private ParsedSql(Tokens tokens) throws ParseException {
        this.tokens = tokens;
        respelling = new Respelling(tokens);
        BoundedParser parser = new BoundedParser(respelling.text(), tokens);
        Statement whole = parser.wholeStatement();
        if (whole == null) {
            throw new ParseException(String.valueOf(
                    tokens.get(respelling.tokenAt(parser.furthest())).start() + 1));
        }
        statement = whole;
        index(parser.getASTRoot());
    }

    /** The grammar's own tree has a node for each select and each table, wherever the statement's classes keep them. */
    private void index(Node root) {
        Deque<Node> pending = new ArrayDeque<>(List.of(root));
        while (!pending.isEmpty()) {
            Node node = pending.pop();
            Object value = node.jjtGetValue();
            if (value != null) {
                if (widest.putIfAbsent(value, node) == null && value instanceof Select select) {
                    selects.add(select);
                }
                if (node.getId() == CCJSqlParserTreeConstants.JJTTABLENAME) {
                    tableNames.put(value, node);
                } else if (node.getId() == CCJSqlParserTreeConstants.JJTFROMITEM) {
                    fromItems.add(value);
                }
            }
            for (int i = node.jjtGetNumChildren() - 1; i >= 0; i--) {
                pending.push(node.jjtGetChild(i));
            }
        }
    }

    public Tokens tokens() {
        return tokens;
    }

    public Statement statement() {
        return statement;
    }

    /** Every select, in the order of the text, an outer one before those within it. */
    public List<Select> selects() {
        return selects;
    }

    /** Everything that a FROM or a JOIN names. */
    public List<Object> fromItems() {
        return fromItems;
    }

    /** How often JSqlParser was shown this keyword. */
    public int count(String keyword) {
        int count = 0;
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.get(i).is(keyword) && !tokens.get(i - 1).is("as") && !respelling.isLeftOut(i)) {
                count++;
            }
        }
        return count;
    }

    /**
     * Where a node is. That of a FROM's item includes its ONLY, alias and hints.
     *
     * @throws UnreadableException for the few nodes whose place JSqlParser does not record
     */
    public Span span(Object node) {
        Span span = findSpan(node);
        if (span == null) {
            throw new UnreadableException(
                    "the parser does not say where its " + node.getClass().getSimpleName() + " is");
        }
        return span;
    }

    public @Nullable Span findSpan(Object node) {
        Node found = nodeOf(node);
        if (found == null) {
            return node instanceof BinaryExpression binary ? between(binary) : null;
        }
        int first = first(found);
        int last = last(found);
        if (node instanceof Table table) {
            first -= tokens.get(first - 1).is("only") && respelling.isLeftOut(first - 1) ? 1 : 0;
            // The node of a statement's target lacks its alias.
            if (table.getAlias() != null && found.getId() == CCJSqlParserTreeConstants.JJTTABLENAME) {
                last = withHints(last);
                last += tokens.get(last + 1).is("as") ? 2 : 1;
            }
        }
        last = withHints(last);
        return tokens.get(first).span().to(tokens.get(last).span());
    }

    /** Adds to a node's last token the hints that were left out after it, and the brace that ends an ESCAPE. */
    private int withHints(int last) {
        Token next = tokens.get(last + 1);
        if (next.is("}") && tokens.get(last - 1).is("escape")) {
            return last + 1;
        }
        return respelling.isLeftOut(last + 1) && Respelling.isHint(tokens, last + 1)
                ? withHints(tokens.closing(tokens.find(last + 1, Set.of("("))))
                : last;
    }

    private @Nullable Span between(BinaryExpression binary) {
        Object left = binary;
        while (left instanceof BinaryExpression inner && nodeOf(inner) == null) {
            left = inner.getLeftExpression();
        }
        Span first = findSpan(left);
        Span last = findSpan(binary.getRightExpression());
        return first == null || last == null ? null : first.to(last);
    }

    private @Nullable Node nodeOf(Object value) {
        Node node = widest.get(value);
        return node == null && value instanceof ASTNodeAccess access ? access.getASTNode() : node;
    }

    /** Where a table's name is, with its schema and nothing else. */
    public Span nameSpan(Table table) {
        Node node = tableNames.get(table);
        if (node == null) {
            throw new UnreadableException("a table is named in a way that is not read");
        }
        return tokens.get(first(node)).span().to(tokens.get(last(node)).span());
    }

    /** The parts of a table's name, as written. */
    public List<String> name(Table table) {
        Span span = nameSpan(table);
        List<String> parts = tokens.nameAt(tokens.indexAt(span.start()));
        if (tokens.in(span).size() != 2 * parts.size() - 1) {
            throw new UnreadableException("a table is named in a way that is not read");
        }
        return parts;
    }

    public String text(Object node) {
        return span(node).of(tokens.text());
    }

    /** A column's name or an alias from the tree, as the statement writes it. */
    public static String written(String name) {
        return Respelling.written(name);
    }

    // JSqlParser counts characters from 1.
    private int first(Node node) {
        return respelling.tokenAt(node.jjtGetFirstToken().absoluteBegin - 1);
    }

    private int last(Node node) {
        return respelling.tokenAt(node.jjtGetLastToken().absoluteEnd - 2);
    }
}

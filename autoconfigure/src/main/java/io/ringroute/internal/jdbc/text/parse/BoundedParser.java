package io.ringroute.internal.jdbc.text.parse;

import java.time.Duration;
import java.util.Set;
import net.sf.jsqlparser.parser.CCJSqlParser;
import net.sf.jsqlparser.parser.ParseException;
import net.sf.jsqlparser.parser.StringProvider;
import net.sf.jsqlparser.parser.feature.Feature;
import net.sf.jsqlparser.parser.feature.FeatureConfiguration;
import net.sf.jsqlparser.statement.Statement;
import org.jspecify.annotations.Nullable;

/**
 * JSqlParser with a limit on its work, on the caller's thread. The grammar asks for its configuration at nearly every
 * choice, so those calls count its steps. A count gives a text the same verdict on a busy machine; the clock is for work
 * that the count misses.
 */
final class BoundedParser extends CCJSqlParser {

    private static final Duration MAX_TIME = Duration.ofSeconds(10);
    private static final long MAX_LOOK_AHEAD = 100_000_000;
    private static final String TOO_LONG = "it takes too long to parse";
    private static final Set<String> SCANNED_CALLS = Set.of("substring", "substr", "position", "overlay", "trim");
    private static final Set<String> BEFORE_PARAMETER = Set.of("""
            and between by case else escape first from having ilike in interval like limit next not offset on or \
            select then when where zone""".split(" "));

    private final long deadline = System.nanoTime() + MAX_TIME.toNanos();
    private long stepsLeft = Long.MAX_VALUE;

    BoundedParser(String text, Tokens tokens) {
        super(new StringProvider(text));
        limitLookAhead(tokens);
        withDialect(
                switch (tokens.syntax().engine()) {
                    case POSTGRESQL -> Dialect.POSTGRESQL;
                    case MARIADB -> Dialect.MARIADB;
                    case MYSQL -> Dialect.MYSQL;
                    case H2 -> Dialect.H2;
                    case SQL_SERVER -> Dialect.SQLSERVER;
                    case OTHER -> Dialect.ANSI_SQL;
                });
        withAllowComplexParsing(true);
        withFeature(Feature.allowDoubleQuotedStrings, false);
        withFeature(Feature.allowHashLineComments, false);
        withFeature(Feature.allowSquareBracketQuotation, false);
        stepsLeft = 2_000_000 + 100L * tokens.size();
    }

    /**
     * In three places JSqlParser looks ahead without a step, in time that grows with the square of the distance: along a
     * dotted name, over the arguments of some functions, and after a question mark that may be an operator.
     */
    private static void limitLookAhead(Tokens tokens) {
        long work = 0;
        int dots = 0;
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            Token before = tokens.get(i - 1);
            int distance = 0;
            if (token.is(".")) {
                dots = before.is(".") || tokens.get(i - 2).is(".") ? dots + 1 : 1;
                distance = 10 * dots;
            } else if (token.is("(") && SCANNED_CALLS.contains(before.word())) {
                distance = tokens.closing(i) - i;
            } else if (token.type() == Token.Type.PARAMETER && endsOperand(before)) {
                int end = i;
                while (tokens.get(end).depth() > token.depth()
                        || (tokens.get(end).depth() == token.depth()
                                && !tokens.get(end).is(","))) {
                    end++;
                }
                distance = end - i;
            }
            work += (long) distance * distance;
            if (work > MAX_LOOK_AHEAD) {
                throw new UnreadableException(TOO_LONG);
            }
        }
    }

    private static boolean endsOperand(Token token) {
        return token.type() == Token.Type.SYMBOL
                ? token.is(")") || token.is("]") || token.is("}")
                : !BEFORE_PARAMETER.contains(token.word());
    }

    /** Null unless it reads all of the text. The reason is dropped, since it can quote a literal. */
    @Nullable
    Statement wholeStatement() {
        try {
            Statement statement = Statement();
            return getToken(1).kind == EOF ? statement : null;
        } catch (UnreadableException tooLong) {
            throw tooLong;
        } catch (ParseException | RuntimeException rejected) {
            return null;
        }
    }

    /** The offset of the last token that it has looked at, which is where it gave up. */
    int furthest() {
        net.sf.jsqlparser.parser.Token last = token;
        while (last.next != null && last.next.kind != EOF) {
            last = last.next;
        }
        return last.absoluteBegin - 1;
    }

    @Override
    public FeatureConfiguration getConfiguration() {
        if (--stepsLeft < 0) {
            throw new UnreadableException(TOO_LONG);
        } else if (stepsLeft % 64 == 0 && System.nanoTime() - deadline > 0) {
            throw new UnreadableException("parsing it took more than " + MAX_TIME.toSeconds() + " s", false);
        }
        return super.getConfiguration();
    }

    /** The usual one parses again to list what was expected, and quotes the text. */
    @Override
    public ParseException generateParseException(String location) {
        return new ParseException();
    }
}

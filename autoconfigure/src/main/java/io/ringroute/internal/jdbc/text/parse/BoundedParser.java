package io.ringroute.internal.jdbc.text.parse;

import io.ringroute.internal.jdbc.Engine;
import net.sf.jsqlparser.parser.CCJSqlParser;
import net.sf.jsqlparser.parser.ParseException;
import net.sf.jsqlparser.parser.StringProvider;
import net.sf.jsqlparser.parser.feature.Feature;
import net.sf.jsqlparser.parser.feature.FeatureConfiguration;

/**
 * JSqlParser with a limit on its work, on the caller's thread. The grammar asks for its configuration at nearly every
 * choice, so those calls count its steps. Unlike a clock, a count gives a text the same verdict on a busy machine.
 */
final class BoundedParser extends CCJSqlParser {

    private long stepsLeft = Long.MAX_VALUE;

    BoundedParser(String text, Engine engine, int tokens) {
        super(new StringProvider(text));
        withDialect(
                switch (engine) {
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
        stepsLeft = 2_000_000 + 100L * tokens;
    }

    @Override
    public FeatureConfiguration getConfiguration() {
        if (--stepsLeft < 0) {
            throw new UnreadableException("it takes too long to parse");
        }
        return super.getConfiguration();
    }

    /** The usual one parses again to list what was expected, and quotes the text. */
    @Override
    public ParseException generateParseException(String location) {
        return new ParseException();
    }
}

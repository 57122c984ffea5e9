package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Sql;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the user's own grants on MySQL, which lists a table's triggers only for a user who has the TRIGGER privilege. */
final class MySqlGrants {

    private static final String NAME = "(\\*|`(?:[^`]|``)*`|\"(?:[^\"]|\"\")*\")";
    private static final Pattern TRIGGER =
            Pattern.compile("(GRANT|REVOKE) (?:ALL PRIVILEGES|(?:.*?, )?TRIGGER(?:, .*?)?) ON " + NAME + "\\." + NAME
                    + " (?:TO|FROM) .*");

    private MySqlGrants() {}

    /** SHOW GRANTS is the one view that includes what active roles give. */
    static boolean showTriggersOf(Db db, DbTable table) {
        List<String> verbs = db.texts(Sql.of("show grants")).stream()
                .map(TRIGGER::matcher)
                .filter(grant -> grant.matches() && covers(db, grant, table))
                .map(grant -> grant.group(1))
                .toList();
        return verbs.contains("GRANT") && !verbs.contains("REVOKE");
    }

    /** The database's name in a grant is a pattern. */
    private static boolean covers(Db db, Matcher grant, DbTable table) {
        return grant.group(2).equals("*")
                || ((grant.group(3).equals("*") || unquoted(grant.group(3)).equals(table.name))
                        && db.finds(Sql.with("dual where database() like ?", unquoted(grant.group(2)))));
    }

    private static String unquoted(String name) {
        String mark = name.substring(0, 1);
        return name.substring(1, name.length() - 1).replace(mark + mark, mark);
    }
}

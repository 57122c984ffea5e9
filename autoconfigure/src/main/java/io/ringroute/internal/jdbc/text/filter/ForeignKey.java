package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Column;
import io.ringroute.internal.jdbc.catalog.Relation.Link;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A foreign key by which a row could refer to a neighbour's, as it could not in a database that held its tenant alone. */
record ForeignKey(Link link, Owner parent) {

    static List<ForeignKey> of(Owner owner, SqlCatalog catalog) {
        List<ForeignKey> keys = new ArrayList<>();
        for (Link link : owner.table().foreignKeys()) {
            Relation table =
                    catalog.find(Tokens.of(link.parentSql(), catalog.syntax()).nameAt(0));
            if (Owner.isScoped(table)
                    && !(table.key().isEmpty() && table.paths().isEmpty())) {
                ForeignKey key = new ForeignKey(link, new Owner(table));
                if (key.parent.keyLength() == owner.keyLength() && !key.keepsOwner(owner)) {
                    keys.add(key);
                }
            }
        }
        return keys;
    }

    /** Whether it is a child's link, which is guarded as such, or includes the key on both sides. */
    private boolean keepsOwner(Owner owner) {
        if (owner.isChild() || parent.isChild()) {
            return owner.table().paths().stream()
                    .anyMatch(path -> path.links().get(0).equals(link));
        }
        List<Integer> places =
                owner.columns().stream().map(link.columns()::indexOf).toList();
        return !places.contains(-1)
                && places.equals(parent.columns().stream()
                        .map(link.parentColumns()::indexOf)
                        .toList());
    }

    Object require(Owner owner, Owner.Row row, boolean correlated, Guards guards) {
        Map<Column, Object> values = new LinkedHashMap<>();
        for (int i = 0; i < link.columns().size(); i++) {
            values.put(link.parentColumns().get(i), row.column(link.columns().get(i)));
        }
        return guards.require(
                parent.noNeighbourHas(link.parentSql(), values, correlated),
                "a row of " + owner.table() + " cannot refer to another tenant's row of " + parent.table()
                        + ". Refer to one of this tenant's.");
    }
}

package io.ringroute.differential;

import java.util.List;
import java.util.stream.Stream;

/** What the generators know of the {@link Market}'s entities. */
enum Kind {
    CURRENCY(Market.Currency.class, "amount", ""),
    ORDER(Market.Order.class, "amount note", Kind.OF_ORDER),
    RUSH(Market.Rush.class, "amount note fee", Kind.OF_ORDER),
    LINE(Market.Line.class, "amount", "parent:ORDER currency:CURRENCY marks*ELEMENT"),
    ADDRESS(Market.Address.class, "amount", ""),
    COUPON(Market.Coupon.class, "amount", Kind.OF_COUPON),
    GIFT(Market.Gift.class, "amount", Kind.OF_COUPON),
    PAPER(Market.Paper.class, "amount", "parent:ORDER"),
    MEMO(Market.Memo.class, "amount", "parent:ORDER"),
    SEAT(Market.Seat.class, "amount", "marks*ELEMENT"),
    /** A number in an element collection. */
    ELEMENT(Integer.class, "", ""),
    /** A subquery or common table expression with the columns id and amount. */
    DERIVED(Object.class, "amount", "");

    record Association(String name, boolean plural, Kind target) {}

    private static final String OF_ORDER = "currency:CURRENCY address:ADDRESS items*LINE coupons*COUPON tags*ELEMENT";
    private static final String OF_COUPON = "currency:CURRENCY uses*ORDER codes*ELEMENT";

    final Class<?> type;
    private final String numbers;
    private final String associations;

    Kind(Class<?> type, String numbers, String associations) {
        this.type = type;
        this.numbers = numbers;
        this.associations = associations;
    }

    static List<Kind> entities() {
        return Stream.of(values()).takeWhile(kind -> kind != ELEMENT).toList();
    }

    String entity() {
        return type.getSimpleName();
    }

    List<String> numbers() {
        return List.of(numbers.split(" "));
    }

    /** Hibernate by itself answers wrongly if a join's condition names only the joined entity's secondary table. */
    List<String> joinNumbers() {
        return numbers().stream().filter(name -> !name.equals("note")).toList();
    }

    List<Association> associations() {
        return List.of(associations.split(" ")).stream()
                .filter(each -> !each.isEmpty())
                .map(each -> {
                    String[] sides = each.split("[:*]", 2);
                    return new Association(sides[0], each.contains("*"), valueOf(sides[1]));
                })
                .toList();
    }
}

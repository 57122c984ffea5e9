package io.ringroute.benchmarks.retail;

import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.testing.RetailData;
import java.math.BigDecimal;
import java.util.List;

/** One order line, as both stores hold it. */
public record Line(long id, long customer, String product, int quantity, BigDecimal price) {

    /** The lines of the retail data that have a customer. A short run takes the first twentieth. */
    public static List<Line> ofRetail() {
        return ofRetail(Mode.pick(1, 20));
    }

    /** The first part of them, such as a sixth for 6. */
    public static List<Line> ofRetail(int divisor) {
        List<RetailData.Line> all = RetailData.lines();
        return all.stream()
                .limit(all.size() / divisor)
                .filter(line -> line.customer() != null)
                .map(line -> new Line(line.number(), line.customer(), line.stockCode(), line.quantity(), line.price()))
                .toList();
    }

    public static Line madeUp(long id, long customer) {
        return new Line(id, customer, "85123A", 6, new BigDecimal("2.55"));
    }
}

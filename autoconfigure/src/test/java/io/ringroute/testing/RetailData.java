package io.ringroute.testing;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVRecord;

/** The UCI Online Retail data set (Daqing Chen, Sai Liang Sain and Kun Guo, 2012), in time order. */
public final class RetailData {

    /** One order line. The customer is null in a quarter of them. */
    public record Line(
            long number,
            String invoice,
            String stockCode,
            int quantity,
            LocalDateTime time,
            BigDecimal price,
            Integer customer,
            String country) {}

    private RetailData() {}

    public static List<Line> lines() {
        Path file = Prerequisites.sharedFile("data/online-retail.csv.gz");
        try (Reader reader =
                new InputStreamReader(new GZIPInputStream(Files.newInputStream(file)), StandardCharsets.UTF_8)) {
            return CSVFormat.DEFAULT.builder().setHeader().get().parse(reader).stream()
                    .map(RetailData::line)
                    .toList();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static Line line(CSVRecord row) {
        String customer = row.get("CustomerID");
        return new Line(
                row.getRecordNumber(),
                row.get("InvoiceNo"),
                row.get("StockCode"),
                Integer.parseInt(row.get("Quantity")),
                LocalDateTime.parse(row.get("InvoiceDate").replace(' ', 'T')),
                new BigDecimal(row.get("UnitPrice")),
                customer.isEmpty() ? null : new BigDecimal(customer).intValueExact(),
                row.get("Country").intern());
    }
}

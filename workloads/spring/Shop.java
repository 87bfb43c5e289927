package shop;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A small web service, to be profiled under load. */
@SpringBootApplication
@RestController
public class Shop {
    /** A line of a price list. */
    public static final class Offer {
        public final String name;
        public final long cents;

        Offer(int number) {
            name = "article " + number;
            cents = number * 7919L % 10_000;
        }
    }

    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args);
    }

    @GetMapping("/offers")
    public List<Offer> offers() {
        return IntStream.range(0, 1000).mapToObj(Offer::new)
                .sorted(Comparator.comparingLong(offer -> offer.cents)).limit(10).toList();
    }
}
